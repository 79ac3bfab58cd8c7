import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { parseFeed } from '../../src/feed/parse/parse-feed.js';
import { createRss, startSite } from '../follow/feed-server.js';
import { createTempDirectory, runFountain, startFountain } from '../support/command.js';

const createPost = (title, day) => ({ title, link: `/posts/${title}`, day, description: '<script>alert(1)</script>' });
const readFeedTitles = async (response) =>
  parseFeed(Buffer.from(await response.arrayBuffer())).feed.items.map(({ title }) => title);

test('serve offers each category of followed feeds as a live feed', async () => {
  const site = await startSite({
    '/a?key=secret': createRss([createPost('one', 1), createPost('three', 3)]),
    '/b': createRss([createPost('two', 2), createPost('three', 3)]),
  });
  const directory = createTempDirectory();
  const state = ['--state-dir', directory];
  const outlines = ['/a?key=secret', '/b'].map((path) => `<outline xmlUrl="${site.url}${path}"/>`).join('');
  writeFileSync(
    join(directory, 'feeds.opml'),
    `<opml><body><outline text="Café / 1.5%">${outlines}</outline></body></opml>`,
  );
  await runFountain(['add', join(directory, 'feeds.opml'), '--allow-private', ...state]);
  const pollAll = () => runFountain(['process', '--once', '--allow-private', ...state]);
  await pollAll();
  const serverProcess = startFountain(['serve', '--port', '0', ...state]);
  const [origin] = await vi.waitUntil(
    () => /http:\/\/127\.0\.0\.1:\d+/.exec(serverProcess.stdout + serverProcess.stderr),
    20_000,
  );
  const { token } = JSON.parse((await runFountain(['urls', '--json', ...state])).stdout);
  const get = (path, headers) => fetch(origin + path, { headers: { authorization: `Bearer ${token}`, ...headers } });

  const { categories } = await (await get('/feeds')).json();
  expect(categories).toMatchObject([{ name: 'Café / 1.5%' }]);
  const [paths] = categories;
  for (const format of ['rss', 'atom', 'json'])
    expect(await readFeedTitles(await get(paths[format]))).toEqual(['three', 'two', 'one']);
  const first = await get(paths.rss);
  expect(await first.text()).not.toContain('secret');
  expect(first.headers.get('content-type')).toBe('application/rss+xml; charset=utf-8');
  expect(first.headers.get('content-security-policy')).toContain("default-src 'none'");
  expect(first.headers.get('x-content-type-options')).toBe('nosniff');
  expect((await get('/feeds/other.xml')).status).toBe(404);

  const conditionalHeaders = { 'if-none-match': first.headers.get('etag') };
  await pollAll();
  expect((await get(paths.rss, conditionalHeaders)).status).toBe(304);
  site.pages['/b'] = createRss([createPost('four', 4), createPost('two', 2)]);
  await pollAll();
  expect(await readFeedTitles(await get(paths.rss, conditionalHeaders))).toEqual(['four', 'three', 'two', 'one']);
}, 60_000);
