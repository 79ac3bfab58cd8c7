import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { refresh, release } from '../../src/catalog/index.js';
import { crawl } from '../../src/crawl/index.js';
import { createFeedEntry } from '../../src/discovery/catalog-entry.js';
import { parseFeed } from '../../src/feed/parse/parse-feed.js';
import { createTempDirectory } from '../support/command.js';
import { startMockWeb } from '../support/mock-web.js';
import { createEntry, describeOnBothEngines, getFeedUrl, getIsoDaysAgo } from './helpers.js';

const FEED_URL = getFeedUrl('a');
const createRss = (channel, items = '') =>
  `<rss version="2.0"><channel><title>T</title>${channel}${items}</channel></rss>`;
const createItem = (fields) => `<item><title>Post</title>${fields}</item>`;
const createText = (length) => 'word '.repeat(length / 5);

function getMetadata(document, headers = {}) {
  const body = Buffer.from(document);
  const { feed } = parseFeed(body, { url: FEED_URL, bodies: false });
  const response = { status: 200, headers, body, url: FEED_URL, permanentUrl: FEED_URL };
  return createFeedEntry(FEED_URL, feed, response, new Date()).metadata;
}

const PODCAST = createRss(
  `<generator>Castopod 1.2</generator><itunes:image href="/art@2x.png"/><copyright>© Zoë</copyright>
  <managingEditor>desk@a.example (Desk)</managingEditor><itunes:author>Zoë</itunes:author>
  <atom:link rel="hub" href="https://hub.example/"/><podcast:guid>917393e3-1b1e-5cef-ace4-edaa54e1f810</podcast:guid>`,
  ['2024-03-02', '2021-05-06', '1970-01-01']
    .map((date) => createItem(`<pubDate>${date}</pubDate><content:encoded>${createText(900)}</content:encoded>`))
    .join(''),
);
const PODCAST_FIELDS = {
  generator: 'Castopod 1.2',
  image_url: 'https://a.example/art@2x.png',
  author: 'Zoë',
  rights: '© Zoë',
  hub_url: 'https://hub.example/',
  podcast_guid: '917393e3-1b1e-5cef-ace4-edaa54e1f810',
  format_version: '2.0',
  content_length: Buffer.byteLength(PODCAST),
  has_full_text: true,
  supports_conditional_get: true,
  oldest_entry_published: '2021-05-06T00:00:00.000Z',
};
const servePodcast = (_, request) =>
  request.headers['if-none-match'] === '"1"' ? { status: 304 } : { headers: { etag: '"1"' }, body: PODCAST };

test.each([
  ['<rss version="0.91"><channel><title>T</title></channel></rss>', { format_version: '0.91', has_full_text: null }],
  [
    '<rdf:RDF xmlns="http://purl.org/rss/1.0/"><channel><title>T</title></channel></rdf:RDF>',
    { format_version: '1.0' },
  ],
  ['<feed version="0.3" xmlns="http://purl.org/atom/ns#"><title>T</title></feed>', { format_version: '0.3' }],
  [
    '<feed xmlns="http://www.w3.org/2005/Atom"><author><name>Jo</name><email>jo@a.example</email></author></feed>',
    { format_version: '1.0', author: 'Jo', supports_conditional_get: false, oldest_entry_published: null },
  ],
  [
    JSON.stringify({
      version: 'https://jsonfeed.org/version/1.1',
      authors: [{ name: 'Jo' }],
      hubs: [
        { type: 'rssCloud', url: '/cloud' },
        { type: 'WebSub', url: '/hub' },
      ],
      items: [{ id: '1', content_text: createText(600) }],
    }),
    { format_version: '1.1', author: 'Jo', hub_url: 'https://a.example/hub', has_full_text: true },
  ],
])('reads the metadata of %s', (document, expected) => {
  expect(getMetadata(document)).toMatchObject(expected);
});

test('a Link header names the hub, and a constant Last-Modified is no validator', () => {
  const headers = { link: '</feed>; rel="self", </push>; rel="hub"', 'last-modified': 'Tue, 01 Jan 1980 00:00:00 GMT' };
  expect(getMetadata(PODCAST, headers)).toMatchObject({
    hub_url: 'https://a.example/push',
    supports_conditional_get: false,
  });
});

test.each([
  ['<managingEditor>jo@a.example</managingEditor>', { author: null }],
  ['<managingEditor>jo@a.example (Jo Ng)</managingEditor>', { author: 'Jo Ng' }],
  ['<managingEditor>jo@a.example (jo@a.example)</managingEditor>', { author: null }],
  ['<itunes:author>Jo, jo [at] a [dot] example</itunes:author>', { author: 'Jo,' }],
  ['<copyright>© Jörg &lt;jörg@bücher.example&gt; 2026</copyright>', { rights: '© Jörg 2026' }],
  ['<generator>Feedr (mailto:dev@feedr.example)</generator>', { generator: 'Feedr' }],
  ['<generator>gatsby@5.13.1</generator><author>@jo</author>', { generator: 'gatsby@5.13.1', author: '@jo' }],
  ['<itunes:image href="/avatar?user=jo%40a.example"/>', { image_url: null }],
  ['<atom:link rel="hub" href="https://jo:secret@hub.example/"/>', { hub_url: null }],
])('publishes no email address or password from %s', (channel, expected) => {
  expect(getMetadata(createRss(channel))).toMatchObject(expected);
});

test.each([
  ['an excerpt', `<description>${createText(600)}</description>`, false],
  ['an article as the description', `<description>${createText(1500)}</description>`, true],
  [
    'markup around an excerpt',
    `<content:encoded><![CDATA[<img alt="${createText(2000)}">Hi]]></content:encoded>`,
    false,
  ],
  ['no body', '', false],
])('has_full_text for %s', (_, fields, expected) => {
  expect(getMetadata(createRss('', createItem(fields).repeat(4))).has_full_text).toBe(expected);
});

describeOnBothEngines('metadata', (createCatalog) => {
  test('a crawl records it, a refresh keeps it, and it comes back through import', async () => {
    const pages = {
      'https://a.example/': '<html><link rel="alternate" type="application/rss+xml" href="/feed"></html>',
      [FEED_URL]: servePodcast,
    };
    const [catalog, web] = [await createCatalog(), await startMockWeb(pages)];
    const options = { ...catalog.storeOptions, ...web.options };
    await crawl({ ...options, links: ['https://a.example/'] });
    const expected = [{ ...PODCAST_FIELDS, discovered_via: 'tag' }];
    expect(await catalog.listFeeds()).toMatchObject(expected);
    pages[FEED_URL] = { status: 410 };
    expect(await refresh({ ...options, olderThan: '0' })).toMatchObject({ failed: 1 });
    expect(await catalog.listFeeds()).toMatchObject(expected);
    const directory = createTempDirectory();
    await release(directory, catalog.storeOptions);
    const { text } = await catalog.exportText({ format: 'jsonl' });
    for (const content of [text, readFileSync(join(directory, 'feeds.parquet'))]) {
      const copy = await createCatalog();
      await copy.importContent(content);
      expect(await copy.listFeeds()).toMatchObject(expected);
    }
  });

  test('a feed that has validators but no metadata is fetched unconditionally once', async () => {
    const [catalog, web] = [await createCatalog(), await startMockWeb({ [FEED_URL]: servePodcast })];
    await catalog.save({ ...createEntry('a', { fetched: getIsoDaysAgo(2) }), etag: '"1"' });
    const options = { ...catalog.storeOptions, ...web.options, olderThan: '0' };
    expect(await refresh(options)).toMatchObject({ updated: 1 });
    expect(await refresh(options)).toMatchObject({ unchanged: 1 });
    expect(await catalog.listFeeds()).toMatchObject([PODCAST_FIELDS]);
  });

  test('import removes email addresses, and rejects a value of the wrong type', async () => {
    const catalog = await createCatalog();
    const records = [
      { rss_href: FEED_URL, author: 'Jo <jo@a.example>', image_url: 'javascript:alert(1)' },
      { rss_href: getFeedUrl('b'), content_length: 2 ** 31 },
    ];
    const { problems } = await catalog.importContent(records.map((record) => JSON.stringify(record)).join('\n'));
    expect(problems).toEqual(['2: content_length is not a byte count under 2 GiB']);
    expect(await catalog.listFeeds()).toMatchObject([{ author: 'Jo', image_url: null }]);
  });
});
