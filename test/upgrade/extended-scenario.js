// The steps that fill the extended fixture. Triggers keep tasks and outbox records in states that last only moments;
// they change when and where a row is read, and never its JSON.
import { hash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';
import { createCommitEvent, createPost } from '../support/jetstream.js';
import { createRssResponse } from '../support/mock-web.js';
import { createUniqueName, getServer } from '../support/servers.js';
import { runUntil } from './base-scenario.js';
import * as sites from './extended-sites.js';

const { getFeedUrl, getHomeUrl } = sites;
const UNAVAILABLE = { status: 503 };
const COMMIT_DELAY_MS = 3000;
const IS_DEFERRED = `new.site like 'deferred-%' or new.payload like '%"listed":%'
  or (new.site = 'ended.example' and new.payload like '%"end":%')`;

/** Makes each written row of `table` that meets `condition` take `value` in `column`. Returns a function that ends that. */
function addTrigger({ engine, executeSql }, table, condition, column, value) {
  const events = table === 'tasks' ? ['insert', 'update'] : ['insert'];
  if (engine === 'postgres') {
    executeSql(`create function on_${table}() returns trigger language plpgsql as $$ begin
      if ${condition} then new.${column} := ${value}; end if; return new; end $$;
      create trigger on_${table} before ${events.join(' or ')} on ${table} for each row execute function on_${table}()`);
    return () => executeSql(`drop function on_${table} cascade`);
  }
  for (const event of events)
    executeSql(`create trigger on_${table}_${event} after ${event} on ${table} when ${condition}
      begin update ${table} set ${column} = ${value} where id = new.id; end`);
  return () => executeSql(events.map((event) => `drop trigger on_${table}_${event}`).join(';'));
}

/** Runs `action`, and leaves the outbox records that it adds undelivered. */
async function withoutDelivery(context, action) {
  const dropTrigger = addTrigger(context, 'outbox', 'true', 'output', `'held ' || new.output`);
  await action();
  dropTrigger();
  context.executeSql(`update outbox set output = substr(output, 6) where output like 'held %'`);
}

async function addStaleFeeds({ release, pages, options, directory, tableUrl }) {
  const currentPages = { ...pages };
  Object.assign(pages, sites.createStalePages(), { 'http://forbidden.example/robots.txt': undefined });
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() - 2 * 86_400_000, shouldAdvanceTime: true });
  const links = sites.STALE_NAMES.map(getHomeUrl);
  const filters = { platforms: false, onePerSite: true };
  await release.crawl({ ...options, ...filters, links, file: join(directory, 'table.tsv'), postgres: tableUrl });
  vi.useRealTimers();
  Object.assign(pages, currentPages);
}

async function addRefreshRecords(context) {
  const { release, options, directory, tableUrl } = context;
  await release.crawl({ ...options, links: [getHomeUrl('refetched')], file: join(directory, 'refetch.tsv') });
  await withoutDelivery(context, () => release.refresh({ ...options, olderThan: '1d', postgres: tableUrl }));
}

async function addHistory({ release, options }) {
  await release.crawl({ ...options, links: sites.HISTORY_LINKS });
  await release.crawl({ ...options, links: [getHomeUrl('quick')], quick: true });
  await release.block(['blocked.example'], options);
  await release.crawl({ ...options, links: [sites.BLOCKED_REDIRECT_URL] });
}

async function addCrawlTasks({ release, pages, options, directory }) {
  pages['http://requeued.example/one/feed.xml'] = UNAVAILABLE;
  const file = join(directory, 'tasks.tsv');
  await release.crawl({ ...options, links: sites.DEFERRED_LINKS, file, blogrolls: true });
  await release.crawl({ ...options, links: [getHomeUrl('deferred-recommended')], onRow() {}, again: true });
  await release.crawl({ ...options, links: [getFeedUrl('direct')], onRow() {} });
}

function addArchiveCheckpoint({ release, web, pages, options, directory }) {
  const partialUrl = sites.getArchiveUrl('partial');
  pages[sites.getArchiveUrl('failed')] = { status: 404 };
  pages[partialUrl] = (_, request) => {
    if (request.headers.range) return new Promise(() => {});
    const reply = sites.createArchiveReply('partial', request);
    return { ...reply, body: reply.body.subarray(0, -100) };
  };
  const archiveOptions = { from: sites.ARCHIVE_LIST_URL, quick: true, blogrolls: true };
  return runUntil(
    (signal) =>
      release.crawl({ ...options, ...archiveOptions, file: join(directory, 'archive.tsv'), signal }).catch(() => {}),
    () => vi.waitUntil(() => web.getFetchedUrls().includes(partialUrl), 60_000).then(() => sleep(COMMIT_DELAY_MS)),
  );
}

function addFirehoseTasks({ release, options, directory, jetstream }) {
  const labels = { $type: 'com.atproto.label.defs#selfLabels', values: [{ val: 'porn' }] };
  const publication = { $type: 'site.standard.publication', url: getHomeUrl('opted-out') };
  return runUntil(
    (signal) => release.crawl({ ...options, file: join(directory, 'firehose.tsv'), jetstream: jetstream.url, signal }),
    async () => {
      await vi.waitUntil(jetstream.isListenedTo, 60_000);
      jetstream.publish(getHomeUrl('deferred-posted'), (Date.now() - 3_600_000) * 1000);
      jetstream.publish(createCommitEvent({ ...createPost(getHomeUrl('deferred-labelled')), labels }));
      jetstream.publish(createCommitEvent({ ...publication, preferences: { showInDiscover: false } }));
      await sleep(COMMIT_DELAY_MS);
    },
  );
}

async function addFollowRecords(context) {
  const { release, pages, options, directory } = context;
  pages['http://journal.example/3'] = UNAVAILABLE;
  vi.stubEnv('STATE_DIR', directory);
  writeFileSync(
    join(directory, '.rss-grabber.json'),
    JSON.stringify({ [getFeedUrl('scheduled')]: { last_checked: 1 } }),
  );
  const outputs = { stream: new PassThrough().resume(), columns: sites.JOURNAL_COLUMNS, onItems() {} };
  // A second poll with other items records whether the validators changed with them.
  const scheduledUrl = getFeedUrl('scheduled');
  const scheduledReply = { ...pages[scheduledUrl], headers: { etag: '"v2"' } };
  pages[scheduledUrl] = { ...createRssResponse('earlier'), headers: { etag: '"v1"' } };
  await release.addFeeds([scheduledUrl], options);
  await release.processFeeds({ ...options, ...outputs, once: true });
  pages[scheduledUrl] = scheduledReply;
  await release.addFeeds(['journal', 'polled'].map(getFeedUrl), options);
  await withoutDelivery(context, () => release.processFeeds({ ...options, ...outputs, once: true }));
}

/** Two runs that died while they parsed one feed, as their marker files show. */
async function addCrashCount({ release, options, directory }) {
  for (const name of ['run-1', 'run-2']) {
    mkdirSync(join(directory, 'runs', name), { recursive: true });
    writeFileSync(join(directory, 'runs', name, 'reading'), `${hash('md5', getFeedUrl('crashing'), 'base64url')}\n`);
  }
  await release.crawl({ ...options, links: [] });
}

/** The alerts run is still active when the store is dumped, because it deletes its poll tasks when it ends. */
function addAlertRecords(context) {
  const { release, options, directory } = context;
  const path = join(directory, 'alerts.opml');
  writeFileSync(path, sites.WATCH_OPML);
  const controller = new AbortController();
  return withoutDelivery(context, () => {
    const run = release.alerts(path, { ...options, printers: [() => {}], signal: controller.signal });
    onTestFinished(() => {
      controller.abort();
      return run;
    });
    return sleep(COMMIT_DELAY_MS);
  });
}

async function addClusterConfig({ release, engine, options }) {
  if (engine !== 'postgres') return;
  const { promise: isAssigned, resolve } = Promise.withResolvers();
  const queue = `kafka://${getServer('kafka').broker}/${createUniqueName()}`;
  await runUntil(
    (signal) => release.runWorker({ ...options, queue, signal, onShards: resolve }),
    () => isAssigned,
  );
}

export async function runExtendedScenario(context) {
  await addClusterConfig(context);
  await addStaleFeeds(context);
  const dropTrigger = addTrigger(context, 'tasks', IS_DEFERRED, 'due', Date.now() + 300_000);
  const steps = [
    addRefreshRecords,
    addHistory,
    addCrawlTasks,
    addArchiveCheckpoint,
    addFirehoseTasks,
    addFollowRecords,
    addCrashCount,
    addAlertRecords,
  ];
  for (const step of steps) await step(context);
  dropTrigger();
  // A suspended task is always ready, which the trigger has overridden.
  context.executeSql(`update tasks set due = 0 where queue like '% left'`);
}
