import { describe, expect, test } from 'vitest';
import { looksLikeFeed } from '../../src/feed/parse/parse-feed.js';
import {
  ATOM,
  createAtom,
  createJsonFeed,
  createRss,
  FEED_URL,
  JSON_FEED,
  parseDocument,
  parseValidFeed,
  parseWithFeedparser,
  RDF,
  RSS,
} from './samples.js';

describe('formats', () => {
  test('RSS 2.0', () => {
    const feed = parseValidFeed(RSS);
    expect(feed).toMatchObject({
      format: 'rss',
      title: 'Crêpes & Cider',
      subtitle: 'Notes from a kitchen',
      link: 'https://site.example/blog/',
      language: 'en-GB',
      rights: 'CC BY',
      generator: 'Whisk 2',
      categories: ['Food'],
      image: 'https://site.example/logo.png',
      updated: new Date('2024-01-02T09:00Z'),
      updatePeriod: 'hourly',
      updateFrequency: '1',
      ttlMinutes: 60,
      skipHours: [3, 0],
      skipDays: [0],
      isAdult: false,
    });
    expect(feed.items).toMatchObject([
      {
        id: 'post-2',
        title: 'Salt & butter',
        link: 'https://site.example/blog/salt?a=1&b=2',
        published: new Date('2024-01-01T17:00Z'),
        authors: [{ name: 'The Cook', email: 'cook@site.example' }],
        categories: ['Basics'],
        comments: 'https://site.example/blog/salt#comments',
        summary: { value: '<p>Short</p>', type: 'text/html' },
        content: [{ value: '<p>Long &amp; slow</p>' }],
        enclosures: [{ href: 'https://site.example/salt.mp3', type: 'audio/mpeg', length: 123 }],
      },
      { link: 'https://site.example/blog/eggs', links: [{ rel: 'alternate', href: 'https://site.example/blog/eggs' }] },
    ]);
  });

  test('Atom 1.0', () => {
    const feed = parseValidFeed(ATOM);
    expect(feed).toMatchObject({
      format: 'atom',
      subtitle: 'Holz und Leim',
      language: 'de',
      link: 'https://site.example/a/',
    });
    expect(feed.items).toMatchObject([
      {
        id: 'tag:site.example,2024:1',
        title: 'Hobel',
        link: 'https://site.example/a/2024/hobel',
        comments: 'https://site.example/a/2024/hobel#k',
        categories: ['Werkzeug'],
        authors: [{ name: 'Tischlerei', href: 'https://site.example/wir' }],
        summary: { value: 'a < b', type: 'text/plain', language: 'de' },
        content: [{ value: '<p>a &lt; b</p>', type: 'application/xhtml+xml', base: 'https://site.example/a/2024/' }],
        enclosures: [{ href: 'https://site.example/a/2024/hobel.mp4', length: 9 }],
      },
    ]);
  });

  test('Atom 0.3', () => {
    const feed = parseValidFeed(`<feed version="0.3" xmlns="http://purl.org/atom/ns#"><tagline>Old</tagline><entry>
      <issued>2004-01-01T00:00:00</issued><content type="text/html" mode="base64">PGI+eDwvYj4=</content></entry></feed>`);
    expect(feed).toMatchObject({
      subtitle: 'Old',
      items: [{ published: new Date('2004-01-01Z'), content: [{ value: '<b>x</b>' }] }],
    });
  });

  test('RSS 1.0', () => {
    expect(parseValidFeed(RDF)).toMatchObject({
      format: 'rdf',
      items: [{ id: 'https://site.example/1', publisher: { name: 'The Press' } }],
    });
  });

  test('JSON Feed', () => {
    expect(parseValidFeed(JSON_FEED)).toMatchObject({
      format: 'json',
      title: 'Snaps',
      link: 'https://site.example/',
      items: [
        {
          id: '7',
          link: 'https://site.example/blog/7',
          content: [{ value: 'Fog', type: 'text/plain' }],
          authors: [{ name: 'Studio' }],
          categories: ['sky'],
          enclosures: [{ type: 'image/jpeg', length: 5 }],
        },
      ],
    });
  });

  test.each(Object.entries({ RSS, ATOM, RDF }))('feedparser agrees on %s', async (_, document) => {
    const referenceItems = await parseWithFeedparser(document, { feedurl: FEED_URL });
    const feed = parseValidFeed(document);
    expect(feed.title).toBe(referenceItems[0].meta.title);
    expect(feed.items.map(({ id, title, link, published }) => [id, title, link, published])).toEqual(
      referenceItems.map(({ guid, title, link, pubdate }) => [guid, title, link, pubdate]),
    );
  });

  test('without bodies, only an untitled item keeps its text', () => {
    const document = createRss(
      '<item><title>A</title><description>a</description></item><item><description>b</description></item>',
    );
    expect(parseValidFeed(document, { bodies: false }).items.map(({ summary }) => summary?.value)).toEqual([
      undefined,
      'b',
    ]);
  });
});

test.each([
  [
    'a custom prefix',
    '<d:creator xmlns:d="http://purl.org/dc/elements/1.1/">Desk</d:creator>',
    { authors: [{ name: 'Desk' }] },
  ],
  [
    'a name whose prefix is redeclared',
    '<d:creator>No</d:creator><d:creator xmlns:d="http://purl.org/dc/elements/1.1/">Desk</d:creator><d:creator>No</d:creator>',
    { authors: [{ name: 'Desk' }] },
  ],
  ['an end tag in another case', '<Title>A <b>B</b></TITLE>', { title: 'A B' }],
  ['an undeclared prefix', '<dc:creator>Desk</dc:creator>', { authors: [{ name: 'Desk' }] }],
  [
    'a foreign title',
    '<x:title xmlns:x="urn:x">No</x:title><media:title>No</media:title><title>Yes</title>',
    { title: 'Yes' },
  ],
  [
    'FeedBurner',
    '<link>http://proxy.example/1</link><feedburner:origLink>/1</feedburner:origLink>',
    { link: 'https://site.example/1' },
  ],
  ['a reply', '<thr:in-reply-to ref="1"/>', { isReply: true }],
  [
    'a media group',
    '<media:group><media:content url="/v"/><media:description>D</media:description></media:group>',
    { enclosures: [{ href: 'https://site.example/v' }], summary: { value: 'D' } },
  ],
  ['a script as link', '<link>javascript:alert(1)</link>', { link: undefined, links: [] }],
  ['a guid that is no permalink', '<guid isPermaLink="false">https://site.example/?p=1</guid>', { link: undefined }],
  ['a link with dot segments', '<link>https://site.example/a/../b</link>', { link: 'https://site.example/b' }],
  [
    'a query that looks like entities',
    '<link>/?a=1&copy=2&reg=3</link>',
    { link: 'https://site.example/?a=1&copy=2&reg=3' },
  ],
  [
    'a name before an email address',
    '<author>Desk &lt;desk@site.example&gt;</author>',
    { authors: [{ name: 'Desk', email: 'desk@site.example' }] },
  ],
  [
    'raw HTML',
    '<description><p>a<br>b &lt; c</description><title>T</title>',
    { title: 'T', summary: { value: '<p>a<br>b &lt; c' } },
  ],
  ['a raw page', '<description><html><title>No</title></html></description><title>T</title>', { title: 'T' }],
  [
    'split CDATA',
    '<description><![CDATA[a]]]]><![CDATA[></item>]]> &amp; b</description>',
    { summary: { value: 'a]]></item> & b' } },
  ],
  [
    'an invalid date and a valid one',
    '<pubDate>soon</pubDate><dc:date>2024-01-02</dc:date>',
    { published: new Date('2024-01-02') },
  ],
])('an item with %s', (_, content, expected) => {
  expect(parseValidFeed(createRss(`<item>${content}</item>`)).items).toMatchObject([expected]);
});

test.each([
  ['Caf&eacute; & Q&A', 'Café & Q&A'],
  ['It&amp;#8217;s', 'It’s'],
  ['<![CDATA[It&#146;s <b>new</b>]]>', 'It’s new'],
  ['Raw <em>markup</em>', 'Raw markup'],
  ['a < b', 'a < b'],
  ['a &lt; b &gt; c', 'a < b > c'],
  ['Vec&lt;T&gt; and Option&lt;U&gt;', 'Vec<T> and Option<U>'],
  ['Vec<T> unescaped', 'Vec<T> unescaped'],
  ['The &lt;div&gt; element', 'The <div> element'],
  ['a\0b\x1b\tc', 'ab c'],
  ['a<!-- note -->b', 'ab'],
])('the title %j is %j', (source, title) => {
  expect(parseValidFeed(createRss(`<title>${source}</title><link>/</link>`)).title).toBe(title);
});

const B = '<item><title>B</title><link>/b</link></item>';
test.each([
  ['an unclosed item', createRss(`<item><title>A</title>${B}`)],
  ['an unclosed title', createRss(`<item><title>A<link>/a</link></item>${B}`)],
  ['a misspelt closing tag', createRss(`<item><title>A</titel></item>${B}`)],
  ['stray tags', createRss(`<br><item></p><hr><title>A</title></item></div>${B}`)],
  ['upper case', createRss(`<ITEM><Title>A</TITLE ></ITEM>${B}`)],
  ['a missing quote', createRss(`<item><enclosure url="/a/><title>A</title></item>${B}`)],
  ['CDATA that never ends', createRss(`<item><title>A</title><description><![CDATA[a</description></item>${B}`)],
  ['an item in a comment', createRss(`<item><title>A</title></item><!-- <item><title>X</title></item> -->${B}`)],
  ['a wrapper', createRss(`<items><item><title>A</title></item>${B}</items>`)],
  ['no channel', `<rss><item><title>A</title></item>${B}</rss>`],
  ['a truncated end', `<rss><channel><item><title>A</title></item>${B}<item><title>Half a ti`],
  ['a second copy', createRss(`<item><title>A</title></item>${B}`).repeat(2)],
  [
    'prefixed Atom',
    '<a:feed xmlns:a="http://www.w3.org/2005/Atom"><a:entry><a:title>A</a:title></a:entry><a:entry><a:title>B</a:title></a:entry></a:feed>',
  ],
  ['a line break in a JSON string', createJsonFeed({ items: [{ title: 'A_' }, { title: 'B' }] }).replace('_', '\n')],
])('parses both items despite %s', (_, document) => {
  expect(parseValidFeed(document).items.map(({ title }) => title)).toEqual(['A', 'B']);
});

const CAFE = createRss('<title>Café</title>');
const createProlog = (encoding) => `<?xml version="1.0" encoding="${encoding}"?>`;
test.each([
  ['a byte order mark', `\ufeff${createProlog('iso-8859-1')}${CAFE}`],
  ['a PHP warning', `<br />\n<b>Warning</b>: oops in <b>/x.php</b><br />\n${createProlog('utf-8')}${CAFE}`],
  ['a stylesheet and a doctype', `<?xml-stylesheet href="a.xsl"?><!DOCTYPE rss [<!ENTITY a "<html>">]>${CAFE}`],
  ['a long comment', `<!-- ${'<html> '.repeat(500)} -->${CAFE}`],
  ['Latin-1 in the prolog', Buffer.from(`\n ${createProlog('ISO-8859-1')}${CAFE}`, 'latin1')],
  ['Latin-1 in the header', Buffer.from(createProlog('utf-8') + CAFE, 'latin1'), 'text/html; charset="iso-8859-1"'],
  ['UTF-16LE', Buffer.from(`\ufeff${createProlog('utf-16')}${CAFE}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(createProlog('utf-16') + CAFE, 'utf16le').swap16()],
  ['a false claim of UTF-16', createProlog('utf-16') + CAFE],
  ['a charset in an article', createRss('<title>Café</title><description><meta charset="koi8-r"></description>')],
  ['JSON after a byte order mark', `\ufeff\n${createJsonFeed({ title: 'Café' })}`],
])('a feed with %s', (_, document, contentType) => {
  expect(looksLikeFeed(Buffer.from(document))).toBe(true);
  expect(parseValidFeed(document, { contentType }).title).toBe('Café');
});

test('entities of a DTD are not expanded', () => {
  expect(parseValidFeed(`<!DOCTYPE rss [<!ENTITY e "boom">]>${createRss('<title>&e;</title>')}`).title).toBe('&e;');
});

test.each([
  ['<media:rating>adult</media:rating>', true],
  ['<media:rating>nonadult</media:rating>', false],
  ['<itunes:explicit>true</itunes:explicit>', false],
])('%s: adult is %s', (content, isAdult) => expect(parseValidFeed(createRss(content)).isAdult).toBe(isAdult));

test('an empty feed is still a feed', () => {
  expect([createRss(''), createAtom(''), createJsonFeed({})].map((document) => parseValidFeed(document).items)).toEqual(
    [[], [], []],
  );
});

test.each([
  ['nothing', ''],
  ['text', 'Not found'],
  ['a page that quotes a feed', `<!doctype html><pre>${CAFE}</pre>`],
  ['a sitemap', '<?xml version="1.0"?><urlset><url><loc>/</loc></url></urlset>'],
  ['OPML', '<opml><head><title>A</title></head></opml>'],
  [
    'FOAF',
    '<rdf:RDF xmlns:foaf="http://xmlns.com/foaf/0.1/"><foaf:Person><foaf:name>A</foaf:name></foaf:Person><dc:title>A</dc:title></rdf:RDF>',
  ],
  ['oEmbed', '{"version":"1.0","type":"rich","title":"A"}'],
  ['WordPress REST', '{"id":1,"title":{"rendered":"A"},"link":"https://site.example/"}'],
  ['a JSON list', '[{"title":"A"}]'],
])('%s is not a feed', (_, document) => expect(parseDocument(document).cause).toBe('NotAFeed'));

test.each([
  ['nested', createRss('<a>'.repeat(2000))],
  ['nested', createJsonFeed({ items: [] }).replace('[]', '['.repeat(2000) + ']'.repeat(2000))],
  ['never closed', createRss('<link>x'.repeat(5000))],
  ['100000 items', createRss('<item></item>'.repeat(100_001))],
  ['20000 fields', createRss('<category/>'.repeat(20_001))],
  ['no channel', '<rss version="2.0">'],
  ['JSON is malformed', JSON_FEED.slice(0, -9)],
])('rejects a bad feed: %s', (reason, document) => {
  expect(parseDocument(document)).toMatchObject({ cause: 'BadFeed', reason: expect.stringContaining(reason) });
});

describe('values repeated in each link or item are limited per document', () => {
  const long = 'a'.repeat(1000);
  const url = `https://site.example/${long}/${long}/feed`;
  test.each([
    ['relative links', createRss('<item><link>1</link></item>'.repeat(20_000))],
    ['unresolvable links', createRss('<item><link>mailto:a</link></item>'.repeat(20_000))],
    ['bases', createRss('<item xml:base="x"></item>'.repeat(20_000))],
    ['bodies with their base', createRss('<item><description>a</description></item>'.repeat(20_000))],
    ['authors', createAtom(`<author><name>${long}</name></author>${'<entry></entry>'.repeat(40_000)}`)],
    ['links in JSON', createJsonFeed({ items: Array(20_000).fill({ url: '1' }) })],
    ['bodies in JSON', createJsonFeed({ items: Array(20_000).fill({ content_text: 'a' }) })],
    ['authors in JSON', createJsonFeed({ authors: [{ name: long }], items: Array(40_000).fill({}) })],
  ])('%s', (_, document) => {
    expect(parseDocument(document, { url })).toMatchObject({
      cause: 'BadFeed',
      reason: expect.stringMatching(/inherited/),
    });
  });

  test('brackets in JSON count as values', () => {
    const nests = Array(2000).fill('['.repeat(900) + ']'.repeat(900));
    expect(parseDocument(createJsonFeed({ items: [] }).replace('[]', `[${nests}]`)).reason).toBe(
      'more than 1000000 elements',
    );
  });

  test.each([`http://${'a.'.repeat(200)}example/`, `/${'é'.repeat(2000)}`])('an overlong link is omitted', (link) => {
    expect(
      parseValidFeed(createRss(`<item><title>A</title><link>${link}</link></item>`)).items[0].link,
    ).toBeUndefined();
  });
});

describe('Atom by RFC 4287', () => {
  const parseEntry = (content) =>
    parseValidFeed(createAtom(`<author><name>Feed</name></author><entry>${content}</entry>`)).items[0];
  const encodeBase64 = (bytes) => Buffer.from(bytes).toString('base64');

  test('XHTML loses its prefix', () => {
    const createXhtml = (name, content) =>
      `<${name} type="xhtml"><x:div xmlns:x="http://www.w3.org/1999/xhtml">${content}</x:div></${name}>`;
    const item = parseEntry(
      createXhtml('title', 'One<x:br/>two') + createXhtml('content', '<x:p>A <x:b>b</x:b><m:math/></x:p>'),
    );
    expect(item).toMatchObject({ title: 'One two', content: [{ value: '<p>A <b>b</b><m:math/></p>' }] });
  });

  test.each([
    ['<source><title>S</title><author><name>Source</name></author></source>', 'Source'],
    ['<author><name>Own</name></author><source><author><name>Source</name></author></source>', 'Own'],
    ['<source><title>S</title></source>', 'Feed'],
  ])('the author of %s', (content, name) => expect(parseEntry(content).authors).toEqual([{ name }]));

  test.each([
    ['application/octet-stream', encodeBase64('Crêpes'), ['Crêpes']],
    ['image/png', encodeBase64([0x89, 0x50, 0x4e, 0x47, 0]), []],
    ['text/plain', 'Word', ['Word']],
    ['application/json', '{"not":"base64"}', ['{"not":"base64"}']],
  ])('content of type %s', (type, source, values) => {
    expect(parseEntry(`<content type="${type}">${source}</content>`).content.map(({ value }) => value)).toEqual(values);
  });

  test('a relation may be written as its IRI', () => {
    const link = '<link rel="http://www.iana.org/assignments/relation/alternate" href="https://site.example/a"/>';
    expect(parseEntry(link).link).toBe('https://site.example/a');
  });
});

test('keywords and media categories are categories, and dc:author is an author', () => {
  const tags = '<category>a</category><media:category>b</media:category><itunes:keywords>c, d,,a</itunes:keywords>';
  const categories = ['a', 'b', 'c', 'd'];
  expect(parseValidFeed(createRss(`${tags}<item>${tags}<dc:author>Jo</dc:author></item>`))).toMatchObject({
    categories,
    items: [{ categories, authors: [{ name: 'Jo' }] }],
  });
});

test("a date is read in the channel's language", () => {
  const feed = parseValidFeed(createRss('<language>hr</language><item><pubDate>15 lip 2023</pubDate></item>'));
  expect(feed.items[0].published).toEqual(new Date('2023-06-15'));
});

test.each([
  ['<itunes:block>Yes</itunes:block>', true],
  ['<p:block xmlns:p="https://podcastindex.org/namespace/1.0">yes</p:block>', true],
  ['<podcast:block id="google">yes</podcast:block>', undefined],
  ['<itunes:block>No</itunes:block>', undefined],
  ['<item><itunes:block>Yes</itunes:block></item>', undefined],
])('%s: unlisted is %s', (content, isUnlisted) =>
  expect(parseValidFeed(createRss(content)).isUnlisted).toBe(isUnlisted),
);

test('blogrolls and podrolls', () => {
  const shows = '<podcast:remoteItem feedGuid="1"/><podcast:remoteItem feedGuid="2" feedUrl="https://b.example/f"/>';
  const feed = parseValidFeed(
    createRss(`<source:blogroll>/roll.opml</source:blogroll><podcast:podroll>${shows}</podcast:podroll>`),
  );
  expect(feed).toMatchObject({ blogrolls: ['https://site.example/roll.opml'], podroll: ['https://b.example/f'] });
});
