// The steps that fill the base fixture, which every released format has.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, vi } from 'vitest';
import { ALERTS_OPML, COALESCED_LINKS, COLUMNS, DISCOVERIES } from './base-sites.js';

const UNAVAILABLE = { status: 503 };
const neverRespond = () => new Promise(() => {});

async function waitUntilCommitted(web, urls) {
  await vi.waitFor(() => expect(web.getFetchedUrls()).toEqual(expect.arrayContaining(urls)), { timeout: 60_000 });
  await sleep(3000);
}

/** Calls `start(signal)`, and aborts `signal` when `waitForCondition()` resolves. */
export async function runUntil(start, waitForCondition) {
  const controller = new AbortController();
  const running = start(controller.signal);
  await waitForCondition();
  controller.abort();
  await running;
}

async function fillCatalog({ release, pages, options }) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() - 2 * 86_400_000, shouldAdvanceTime: true });
  await release.crawl({ ...options, links: ['http://stale.example/'] });
  vi.useRealTimers();
  const hosts = ['garden', 'bikes', 'feedless', ...Array(5).fill('sterne')];
  const links = [...hosts.map((host) => `http://${host}.example/`), 'http://short.example/Ab3'];
  await release.crawl({ ...options, links });
  pages['http://stale.example/feed.xml'] = UNAVAILABLE;
  await release.refresh(options);
  await release.exportFeeds(new PassThrough().resume(), { ...options, search: 'garden' });
}

async function addOutboxRows({ release, options, directory }) {
  const links = ['garden', 'bikes', 'sterne'].map((host) => `http://${host}.example/`);
  await release.crawl({ ...options, links, file: join(directory, 'outbox.tsv'), maxFeeds: 1 });
}

async function addDiscoveryTasks({ cliPath, web, pages, storeOptions, directory }) {
  for (const { pendingUrl, hangs } of DISCOVERIES) pages[pendingUrl] = hangs ? neverRespond : UNAVAILABLE;
  pages[COALESCED_LINKS[0].link] = neverRespond;
  const storeFlags = storeOptions.store ? ['--store', storeOptions.store] : ['--state-dir', storeOptions.stateDir];
  const args = [cliPath, 'crawl', join(directory, 'visits.tsv'), ...storeFlags, ...web.flags];
  const child = spawn(process.execPath, args, { stdio: ['pipe', 'ignore', 'ignore'] });
  onTestFinished(() => child.kill('SIGKILL'));
  child.stdin.end(
    [...[...DISCOVERIES, ...COALESCED_LINKS].map(({ link }) => link), 'http://stale.example/'].join('\n'),
  );
  await waitUntilCommitted(
    web,
    DISCOVERIES.map(({ pendingUrl }) => pendingUrl),
  );
  await sleep(8000);
  child.kill('SIGKILL');
  await once(child, 'close');
}

async function addFollowedFeeds({ release, web, pages, options }) {
  pages['http://news.example/late'] = UNAVAILABLE;
  await release.addFeeds(['http://news.example/feed.xml'], { ...options, category: 'world' });
  await runUntil(
    (signal) => release.processFeeds({ ...options, stream: new PassThrough().resume(), columns: COLUMNS, signal }),
    () => waitUntilCommitted(web, ['http://news.example/late']),
  );
  await release.addFeeds(['http://diary.example/feed.xml'], options);
  const onItems = () => Promise.reject(new Error('not now'));
  await expect(release.processFeeds({ ...options, onItems })).rejects.toThrow('not now');
}

async function addAlertTasks({ release, pages, options, directory }) {
  pages['http://sky.example/2'] = UNAVAILABLE;
  writeFileSync(join(directory, 'alerts.opml'), ALERTS_OPML);
  await release.alerts(join(directory, 'alerts.opml'), { ...options, once: true, printers: [() => {}] });
}

function addFirehoseCursor({ release, web, options, directory, jetstream }) {
  return runUntil(
    (signal) => release.crawl({ ...options, file: join(directory, 'firehose.tsv'), jetstream: jetstream.url, signal }),
    async () => {
      await vi.waitUntil(jetstream.isListenedTo, { timeout: 60_000 });
      for (let count = 0; count < 2; count++) jetstream.publish('http://posted.example/');
      await waitUntilCommitted(web, ['http://posted.example/feed.xml']);
    },
  );
}

export async function runBaseScenario(context) {
  const steps = [fillCatalog, addOutboxRows, addDiscoveryTasks, addFollowedFeeds, addAlertTasks, addFirehoseCursor];
  for (const step of steps) await step(context);
}
