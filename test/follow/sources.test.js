import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { addFeeds, alerts, listFeeds, merge, removeFeeds } from '../../src/index.js';
import { getCandidateUrls } from '../../src/url/user-input.js';
import { createTempDirectory } from '../support/command.js';
import { createRss, createStoreOptions, startSite } from './follow-helpers.js';

test.each([
  ['blog.example', ['https://blog.example/', 'http://blog.example/']],
  ['wiki.internal:8080/feed.xml', ['https://wiki.internal:8080/feed.xml', 'http://wiki.internal:8080/feed.xml']],
  ['https://blog.example', ['https://blog.example/']],
  ['feeds.txt', []],
  ['lists/feeds.opml', []],
  ['me@blog.example', []],
  ['1.5', []],
  [`https://${'a'.repeat(300)}.example/`, []],
])('the candidate URLs of %s are %j', (input, expected) => expect(getCandidateUrls(input)).toEqual(expected));

function writeTempFile(name, content) {
  const file = join(createTempDirectory(), name);
  writeFileSync(file, content);
  return file;
}

/** Each list has a feed URL, and a page URL without a scheme on an http-only server. */
const LISTS = {
  'plain text': (feed, page) => writeTempFile('list.txt', `\ufeffMy feeds\r\n\r\n# news\r\n${feed}\r\n- ${page}\r\n`),
  'gzipped CSV': (feed, page) => writeTempFile('list.csv.gz', gzipSync(`title,url\nOne,${feed}\n"Two, too",${page}\n`)),
  JSON: (feed, page) => writeTempFile('list.json', JSON.stringify([feed, { url: page }])),
  OPML: (feed, page) =>
    writeTempFile('list.opml', `<opml><body><outline xmlUrl="${feed}"/><outline htmlUrl="${page}"/></body></opml>`),
  'text at a URL': (feed, page, site) => {
    site.pages['/list'] = `${feed}\nhttp://${page}\n`;
    return site.url('/list');
  },
};

test.each(Object.keys(LISTS))('add, remove, merge and alerts read %s identically', async (kind) => {
  const site = await startSite({
    '/feed': createRss(['a']),
    '/blog/': '<html><head><link rel="alternate" type="application/rss+xml" href="rss"></head></html>',
    '/blog/rss': createRss(['b']),
    '/posts/a': '<p>Text</p>',
    '/posts/b': '<p>Text</p>',
  });
  const list = LISTS[kind](site.url('/feed'), site.url('/blog/').replace('http://', ''), site);
  const options = await createStoreOptions();
  const feeds = [site.url('/blog/rss'), site.url('/feed')];

  expect((await addFeeds([list], options)).failures).toEqual([]);
  expect((await listFeeds(options)).map(({ url }) => url)).toEqual(feeds);
  expect((await removeFeeds([list], options)).removed.sort()).toEqual(feeds);

  const { categories } = await merge(list, { ...options, out: createTempDirectory(), formats: ['json'] });
  const { items } = JSON.parse(readFileSync(categories[0].files[0], 'utf8'));
  expect(items.map(({ title }) => title)).toEqual(['a', 'b']);

  const reported = [];
  await alerts(list, { ...options, once: true, pattern: 'About', printers: [({ title }) => reported.push(title)] });
  expect(reported.sort()).toEqual(['a', 'b']);
});

test('a feed that is listed twice keeps its first name and its first category', async () => {
  const createOutline = (text) => `<outline text="${text}" xmlUrl="http://site.example/feed"/>`;
  const folders = ['art', 'news'].map((name) => `<outline text="${name}">${createOutline(`In ${name}`)}</outline>`);
  const file = writeTempFile('list.opml', `<opml><body>${createOutline('')}${folders.join('')}</body></opml>`);
  const options = createStoreOptions();
  await addFeeds([file], options);
  expect(await listFeeds(options)).toMatchObject([{ name: 'In art', category: 'art' }]);
});
