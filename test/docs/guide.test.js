import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { serveAppView } from '../sources/appview-server.js';
import { CLI, createTempDirectory } from '../support/command.js';
import { createPost, startJetstreamServer } from '../support/jetstream.js';
import { createFeedLinkTag, createHtmlResponse, createRssResponse, startMockWeb } from '../support/mock-web.js';

const GUIDE = readFileSync(new URL('../../docs/guide.md', import.meta.url), 'utf8');
const COMMANDS = [...GUIDE.matchAll(/```sh\n(.*?)\n```/gs)].flatMap(([, block]) => block.split('\n'));
const WEEK_MS = 7 * 86_400_000;

function createWeeklyFeed(title) {
  const formatPubDate = (index) => `<pubDate>${new Date(Date.now() - index * WEEK_MS).toUTCString()}</pubDate>`;
  const items = [0, 1, 2, 3].map((index) => ({ title: `${title} ${index}`, extra: formatPubDate(index) }));
  return createRssResponse(title, { items, extra: '<language>en</language>' });
}

const createOpml = (title, href) => `<opml><body><outline text="${title}" xmlUrl="${href}"/></body></opml>`;
const createBlog = (name, title, head = '') => ({
  [`https://${name}.example/`]: createHtmlResponse(createFeedLinkTag('/feed') + head),
  [`https://${name}.example/feed`]: createWeeklyFeed(title),
});

const PAGES = {
  ...createBlog('bakery', 'Sourdough bread', '<link rel="blogroll" href="/friends.opml">'),
  'https://bakery.example/friends.opml': { body: createOpml('Mill', 'https://mill.example/feed') },
  ...createBlog('mill', 'Flour and grain'),
  ...createBlog('posted', 'Seen on Bluesky'),
  ...createBlog('friend', 'Shared by a friend'),
  ...createBlog('oven', 'My sourdough oven'),
  'https://moths.example/': createHtmlResponse(),
  'https://moths.example/index.xml': createWeeklyFeed('Moth notes'),
  'https://tides.example/tables': createHtmlResponse('', '<a href="/files/tides.rss">RSS</a>'),
  'https://tides.example/files/tides.rss': createWeeklyFeed('Tide tables'),
};

test("the guide's commands work as documented", { timeout: 240_000 }, async () => {
  const [directory, web, jetstream] = [createTempDirectory(), await startMockWeb(PAGES), await startJetstreamServer()];
  onTestFinished(jetstream.close);
  const appView = await serveAppView({ ann: { posts: [{ record: createPost('https://friend.example/') }] } });
  const readOutputFile = (name) =>
    existsSync(join(directory, name)) ? readFileSync(join(directory, name), 'utf8') : '';
  writeFileSync(join(directory, 'subscriptions.opml'), createOpml('My sourdough oven', 'https://oven.example/feed'));
  writeFileSync(join(directory, 'old.opml'), createOpml('Flour and grain', 'https://mill.example/rss.xml'));
  writeFileSync(join(directory, 'fountain'), `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`, { mode: 0o755 });
  const env = {
    ...{
      ...web.env,
      PATH: `${directory}:${process.env.PATH}`,
      HOME: directory,
      XDG_DATA_HOME: join(directory, 'data'),
    },
    ...{ FOUNTAIN_ALLOW_PRIVATE: 'true', FOUNTAIN_PORT: '0' },
  };

  /** Each long-running command has a readiness check in READINESS_CHECKS. */
  const isServing = async ({ text }) => (await fetch(/http:\/\/127\S+/.exec(text)[0])).ok;
  const READINESS_CHECKS = {
    '--firehose': () => {
      jetstream.publish('https://posted.example/');
      return readOutputFile('feeds.tsv').includes('Seen on Bluesky');
    },
    'fountain serve': isServing,
    'fountain run': isServing,
  };

  const outputByCommand = new Map();
  for (const command of COMMANDS) {
    // Mock servers replace Bluesky's.
    const mockServers = {
      ...(/--firehose|fountain run/.test(command) && { FOUNTAIN_JETSTREAM: jetstream.url }),
      ...(command.includes('--follows') && { FOUNTAIN_APPVIEW: appView.url }),
    };
    const child = spawn('sh', ['-c', `exec ${command}`], { cwd: directory, env: { ...env, ...mockServers } });
    onTestFinished(() => child.kill('SIGKILL'));
    const output = { text: '' };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output.text += text));
    const closed = once(child, 'close');
    const isReady = Object.entries(READINESS_CHECKS).find(([substring]) => command.includes(substring))?.[1];
    if (isReady) {
      await expect.poll(() => isReady(output), { timeout: 40_000, interval: 500 }).toBe(true);
      child.kill('SIGINT');
    }
    expect((await closed)[0], `${command}\n${output.text}`).toBe(0);
    outputByCommand.set(command, output.text);
  }

  const getOutput = (substring) => outputByCommand.get(COMMANDS.find((command) => command.includes(substring)));
  expect(getOutput('find')).toContain('https://bakery.example/feed');
  expect(getOutput('why')).toContain('https://moths.example/index.xml');
  for (const substring of ['search bread', '--frequency', '--like'])
    expect(getOutput(substring)).toContain('Sourdough bread');
  const readHosts = (name) =>
    [...new Set(readOutputFile(name).match(/(?<=^https:\/\/|xmlUrl="https:\/\/)\w+/gm))].sort();
  expect(readHosts('feeds.tsv')).toEqual(['bakery', 'mill', 'moths', 'posted', 'tides']);
  expect(readHosts('dataset/feeds.tsv')).toEqual(readHosts('feeds.tsv'));
  expect([readHosts('bread.opml'), readHosts('follows.opml')]).toEqual([['bakery'], ['friend']]);
  expect(readOutputFile('backup.db')).toMatch(/^SQLite format 3/);
  expect(readOutputFile('items.jsonl').trim().split('\n')).toHaveLength(8);
  expect(getOutput('fountain items').match(/Tide tables \d/g)).toEqual(['Tide tables 0', 'Tide tables 1']);
  expect(readOutputFile('repaired.opml')).toBe(createOpml('Flour and grain', 'https://mill.example/feed'));
  expect(readdirSync(join(directory, 'merged'))).toContain('unknown.xml');
});
