import { expect, onTestFinished, test } from 'vitest';
import { DAY, MINUTE } from '../../src/common/time.js';
import { LOAD_SHEDDING_LIMITS, LoadShedder } from '../../src/crawl/frontier/load-shedder.js';
import { parseAndClassifyLink } from '../../src/discovery/classify-link.js';
import { addTasks } from '../../src/store/queue/tasks.js';
import { openTestStore } from '../store/engines.js';
import { createTempDirectory } from '../support/command.js';
import { waitUntil } from '../support/http.js';
import { createCommitEvent, createPost, startJetstreamServer } from '../support/jetstream.js';
import { createBlogUrls, getFeedUrls, readHrefs, startBlogs } from './blog-fixture.js';

async function startJetstream() {
  const jetstream = await startJetstreamServer();
  onTestFinished(jetstream.close);
  return { ...jetstream, listened: () => waitUntil(() => expect(jetstream.isListenedTo()).toBe(true)) };
}

/** Crawls `posts`, followed by a sentinel post whose row stops the crawl. */
async function crawlPosts(web, posts, options) {
  const jetstream = await startJetstream();
  const abortController = new AbortController();
  const onRow = ({ rss_href }) => void (rss_href.includes('last.example') && abortController.abort());
  const crawling = web.rows(undefined, { jetstream: jetstream.url, signal: abortController.signal, onRow, ...options });
  await jetstream.listened();
  const last = createCommitEvent(createPost('http://last.example/'), { rkey: jetstream.url });
  for (const publishLinks of [...posts, last]) jetstream.publish(publishLinks);
  return crawling;
}

test('links posted during a disconnect, a stop or a kill -9 are written once', async () => {
  const [web, jetstream] = [await startBlogs(), await startJetstream()];
  const start = () => web.start(['feeds.tsv', '--jetstream', jetstream.url], null);
  let count = 0;
  const publishLinks = () => {
    for (const link of createBlogUrls(5, count)) jetstream.publish(link);
    count += 5;
  };
  const waitForAllRows = () =>
    waitUntil(() => expect(readHrefs(web.path('feeds.tsv'))).toEqual(getFeedUrls(createBlogUrls(count))));
  let run = start();
  await jetstream.listened();
  publishLinks();
  await waitForAllRows();
  jetstream.drop();
  publishLinks();
  await waitForAllRows();
  for (const signal of ['SIGTERM', 'SIGKILL']) {
    publishLinks();
    expect((await run.stop(signal)).code).toBe(signal === 'SIGTERM' ? 0 : null);
    publishLinks();
    run = start();
    await waitForAllRows();
  }
  await run.stop();
  const counts = await web.query((db) => db.selectFrom('feeds').select('link_count').distinct().execute());
  expect(counts).toEqual([{ link_count: 1 }]);
});

test("a publication's opt-out survives a restart, stores no account, and can be withdrawn", async () => {
  const web = await startBlogs();
  const [site] = createBlogUrls(1);
  const createPublication = (showInDiscover) =>
    createCommitEvent({ $type: 'site.standard.publication', url: site, preferences: { showInDiscover } });
  const document = createCommitEvent({
    $type: 'site.standard.document',
    site: site.replace('://', '://www.'),
    path: '/',
  });
  await crawlPosts(web, [createPublication(false)]);
  expect((await crawlPosts(web, [document])).links).toBe(1);
  const readSettingsJson = () =>
    web.query((db) => db.selectFrom('settings').selectAll().execute()).then(JSON.stringify);
  expect(await readSettingsJson()).toContain('opt-out');
  expect(await readSettingsJson()).not.toMatch(/did:plc|blog0/);
  await crawlPosts(web, [createPublication(true)]);
  expect(await readSettingsJson()).not.toContain('opt-out');
});

test('labels flag a publisher as adult only from three accounts and on a third of its links', async () => {
  const web = await startBlogs();
  const links = createBlogUrls(4);
  const createLabelledPost = (link, author) =>
    createCommitEvent(
      { ...createPost(link), labels: { values: [{ val: 'porn' }] } },
      { did: `did:plc:author${author}` },
    );
  const createLabelledPosts = (link, authors) => authors.map((author) => createLabelledPost(link, author));
  await crawlPosts(web, [
    ...createLabelledPosts(links[0], [1]),
    ...createLabelledPosts(links[1], [1, 1, 1, 1, 2, 2]),
    ...createLabelledPosts(links[2], [1, 2, 3, 4]),
    ...Array.from({ length: 20 }, (_, n) => createCommitEvent(createPost(links[2]), { did: `did:plc:reader${n}` })),
    ...createLabelledPosts(links[3], [1, 2, 3, 4]),
  ]);
  expect((await web.rows(links, { adult: false })).hrefs).toEqual(getFeedUrls(links.slice(0, 3)));
});

test("new publishers beyond a site's daily limit are shed and counted, but not those from a list", async () => {
  const web = await startBlogs();
  const flood = Array.from({ length: 130 }, (_, n) => `http://s${n}.flood.example/`);
  expect((await crawlPosts(web, flood)).failures).toEqual({ Shed: 30 });
  expect(await web.rows(flood)).toMatchObject({ hrefs: getFeedUrls(flood), problems: [] });
});

test('load shedding ends when the backlog shrinks or the day ends, and listed platforms have no daily limit', async () => {
  const store = await openTestStore({ stateDir: createTempDirectory() });
  const backlog = Array(LOAD_SHEDDING_LIMITS.tasksPerSite).fill({
    site: 'busy.example',
    concurrencyKey: '',
    payload: {},
  });
  await addTasks(store.db, 'q', backlog);
  const loadShedder = new LoadShedder(store, 'q');
  const tryAdmit = (link, now) => loadShedder.tryAdmit(parseAndClassifyLink(link), true, now);
  await loadShedder.recount(DAY);
  expect(tryAdmit('http://busy.example/', DAY)).toBe('10000 links are queued for busy.example');
  await store.db.deleteFrom('tasks').execute();
  await loadShedder.recount(DAY + MINUTE);
  expect(tryAdmit('http://busy.example/', DAY + MINUTE)).toBeUndefined();
  const countShedLinks = (site, now) =>
    createBlogUrls(150).filter((_, n) => tryAdmit(`http://s${n}.${site}/`, now)).length;
  expect([countShedLinks('flood.example', DAY), countShedLinks('substack.com', DAY)]).toEqual([50, 0]);
  expect(tryAdmit('http://s149.flood.example/', 2 * DAY)).toBeUndefined();
});

const readFeedColumns = (web, ...columns) =>
  web.query((db) =>
    db.selectFrom('feeds').select(columns).where('rss_href', 'like', '%blog%').orderBy('rss_href').execute(),
  );

test('with adult: false, a labelled link writes no row, and an unlabelled link to its publisher does', async () => {
  const web = await startBlogs();
  const links = createBlogUrls(2);
  const labelledPosts = links.map((link) =>
    createCommitEvent({ ...createPost(link), labels: { values: [{ val: 'nudity' }] } }, { rkey: link }),
  );
  const file = web.path('feeds.tsv');
  const jetstream = await startJetstream();
  const abortController = new AbortController();
  const { signal } = abortController;
  const crawling = web.rows(undefined, { file, onRow: undefined, adult: false, jetstream: jetstream.url, signal });
  await jetstream.listened();
  for (const post of [...labelledPosts, links[1]]) jetstream.publish(post);
  await waitUntil(() => expect(readHrefs(file)).toEqual(getFeedUrls([links[1]])));
  abortController.abort();
  await crawling;
  expect(await readFeedColumns(web, 'publisher', 'is_adult')).toEqual([{ publisher: 'blog1.example', is_adult: 0 }]);
});

test('the links of an account that hides from recommendations are not counted', async () => {
  const web = await startBlogs();
  const links = createBlogUrls(2);
  await web.rows(getFeedUrls(links));
  const [{ link_count }] = await readFeedColumns(web, 'link_count');
  const declaration = {
    $type: 'app.bsky.actor.contentVisibilityDeclaration',
    hideFromAlgorithmicRecommendations: true,
  };
  await crawlPosts(web, [
    createCommitEvent(declaration, { did: 'did:plc:hidden', rkey: 'self' }),
    createCommitEvent(createPost(links[0]), { did: 'did:plc:hidden' }),
    createCommitEvent(createPost(links[1]), { did: 'did:plc:visible' }),
  ]);
  expect(await readFeedColumns(web, 'link_count', 'weekly_accounts')).toEqual([
    { link_count, weekly_accounts: 0 },
    { link_count: link_count + 1, weekly_accounts: 1 },
  ]);
});
