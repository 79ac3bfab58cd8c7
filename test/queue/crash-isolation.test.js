import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createBlogUrls, getFeedUrls, readHrefs, startBlogs } from '../crawl/blog-fixture.js';
import { describeOnBothEngines } from '../store/engines.js';
import { waitUntil } from '../support/http.js';

const POISON_URL = 'http://poison.example/feed.json';
const poisonResponse = {
  body: JSON.stringify({ version: 'https://jsonfeed.org/version/1', title: 'deadly', items: [] }),
};

/** Starts a mock web with one feed whose parsing kills the process, as the OOM killer would. */
async function startPoisonedWeb(condition = 'true') {
  let isSlow = true;
  const web = await startBlogs(async ({ host, href }) => {
    if (href === POISON_URL) return poisonResponse;
    // The other requests are still in flight at the crash.
    if (isSlow && host.startsWith('blog')) await new Promise(() => {});
  });
  const preloadFile = web.path('bug.cjs');
  writeFileSync(
    preloadFile,
    `if (/subprocess/.test(process.argv[1])) eval(process.env.SUBPROCESS_SCRIPT);
    const { parse } = JSON;
    JSON.parse = (text) => (${condition} && /deadly/.test(text) ? process.kill(process.pid, 'SIGKILL') : parse(text));`,
  );
  const crawl = async (links, flags = [], env = {}) => {
    const { code } = await web.run(['feeds.tsv', '--errors', 'errors', ...flags], links, {
      NODE_OPTIONS: `-r ${preloadFile}`,
      ...env,
    });
    isSlow = false;
    return code;
  };
  const readOutputs = () => [
    readHrefs(web.path('feeds.tsv')).filter((href) => !href.includes('poison')),
    readFileSync(web.path('errors'), 'utf8').match(/^\S+\t\w+/gm),
  ];
  return { crawl, readOutputs };
}

describeOnBothEngines('a document that crashes the process', (createStoreOptions) => {
  test('does so once, and the concurrent documents are not dead-lettered', async () => {
    const { store } = await createStoreOptions();
    const flags = store ? ['--store', store] : [];
    const { crawl, readOutputs } = await startPoisonedWeb();
    expect([await crawl([...createBlogUrls(5), POISON_URL], flags), await crawl([], flags)]).toEqual([null, 0]);
    expect(readOutputs()).toEqual([getFeedUrls(createBlogUrls(5)), [`${POISON_URL}\tSetAside`]]);
  });
});

test('a document that parses in a subprocess is dead-lettered at the second crash', async () => {
  const { crawl, readOutputs } = await startPoisonedWeb('/cli/.test(process.argv[1])');
  expect([await crawl([...createBlogUrls(5), POISON_URL]), await crawl([]), await crawl([])]).toEqual([null, null, 0]);
  expect(readOutputs()).toEqual([getFeedUrls(createBlogUrls(5)), [`${POISON_URL}\tSetAside`]]);
});

test.each([
  ['cannot start', 'process.exit(9)'],
  ['is stopped', "process.kill(process.ppid, 'SIGTERM'); for (;;);"],
])('a document is not parsed if its subprocess %s', async (_, script) => {
  const { crawl, readOutputs } = await startPoisonedWeb();
  const exitCodes = [await crawl([POISON_URL]), await crawl([], [], { SUBPROCESS_SCRIPT: script }), await crawl([])];
  expect([exitCodes, readOutputs()[1]]).toEqual([[null, 0, 0], [`${POISON_URL}\tSetAside`]]);
});

test('a task that kill -9 interrupts repeatedly is not dead-lettered', async () => {
  let crawlProcess;
  const web = await startBlogs(
    ({ pathname }) => void (pathname === '/feed.xml' && crawlProcess?.child.kill('SIGKILL')),
  );
  for (const links of [createBlogUrls(1), [], []]) {
    crawlProcess = web.start(['feeds.tsv'], links);
    await waitUntil(() => expect(crawlProcess.child.signalCode).toBe('SIGKILL'));
  }
  crawlProcess = undefined;
  await web.run(['feeds.tsv'], []);
  expect(readFileSync(web.path('feeds.tsv'), 'utf8')).toMatch(/^http:\/\/blog0.example\/feed.xml\t.*blog0.example/);
});
