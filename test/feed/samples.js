import * as fc from 'fast-check';
import FeedParser from 'feedparser';
import { parseFeed } from '../../src/feed/parse/parse-feed.js';

export const FEED_URL = 'https://site.example/blog/feed.xml';
export const PROPERTY_OPTIONS = { seed: 20270103, numRuns: 300 };

export const createRss = (content, attributes = '') =>
  `<rss version="2.0"${attributes}><channel>${content}</channel></rss>`;
export const createAtom = (content, attributes = '') =>
  `<feed xmlns="http://www.w3.org/2005/Atom"${attributes}>${content}</feed>`;
export const createJsonFeed = (fields) => JSON.stringify({ version: 'https://jsonfeed.org/version/1.1', ...fields });

export const parseDocument = (document, options) => parseFeed(Buffer.from(document), { url: FEED_URL, ...options });

export function parseValidFeed(document, options) {
  const outcome = parseDocument(document, options);
  if (outcome.kind !== 'feed') throw new Error(`${outcome.cause}: ${outcome.reason}`);
  return outcome.feed;
}

export function parseWithFeedparser(xml, options) {
  return new Promise((resolve, reject) => {
    const items = [];
    const parser = new FeedParser(options).on('data', (parsedItem) => items.push(parsedItem));
    parser
      .on('error', reject)
      .on('end', () => resolve(items))
      .end(xml);
  });
}

export const createItem = (fields) => ({
  content: [],
  authors: [],
  contributors: [],
  categories: [],
  links: [],
  enclosures: [],
  ...fields,
});

const SPECIAL_FRAGMENTS = [
  '<',
  '>',
  '&',
  '"',
  "'",
  ']]>',
  '<![CDATA[',
  '<!--',
  '</item>',
  '&amp;',
  '\0',
  '\x1b',
  '\ud800',
  '\uffff',
];
export const arbitraryText = fc.string({
  unit: fc.oneof(fc.constantFrom(...SPECIAL_FRAGMENTS, ' ', '\n', '\t'), fc.string({ unit: 'binary', maxLength: 2 })),
});

export const arbitraryDate = fc.integer({ min: 0, max: 4e9 }).map((seconds) => new Date(seconds * 1000));

export const RSS = `<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom" xmlns:dc="http://purl.org/dc/elements/1.1/"
  xmlns:content="http://purl.org/rss/1.0/modules/content/" xmlns:sy="http://purl.org/rss/1.0/modules/syndication/">
<channel>
  <title>Crêpes &amp; Cider</title>
  <atom:link href="${FEED_URL}" rel="self" type="application/rss+xml"/>
  <link>https://site.example/blog/</link>
  <description>Notes from
    a kitchen</description>
  <language>en-GB</language>
  <copyright>CC BY</copyright>
  <generator>Whisk 2</generator>
  <category>Food</category>
  <lastBuildDate>Tue, 02 Jan 2024 10:00:00 +0100</lastBuildDate>
  <sy:updatePeriod> hourly </sy:updatePeriod><sy:updateFrequency>1</sy:updateFrequency>
  <ttl>60</ttl>
  <skipHours><hour>3</hour><hour>24</hour><hour>99</hour></skipHours>
  <skipDays><day>Sunday</day><day>Someday</day></skipDays>
  <image><title>Logo</title><url>/logo.png</url><link>https://other.example/</link></image>
  <item>
    <title><![CDATA[Salt & butter]]></title>
    <link>https://site.example/blog/salt?a=1&amp;b=2</link>
    <guid isPermaLink="false">post-2</guid>
    <pubDate>Mon, 01 Jan 2024 12:00:00 EST</pubDate>
    <author>cook@site.example (The Cook)</author>
    <category>Basics</category>
    <comments>https://site.example/blog/salt#comments</comments>
    <description>&lt;p&gt;Short&lt;/p&gt;</description>
    <content:encoded><![CDATA[<p>Long &amp; slow</p>]]></content:encoded>
    <enclosure url="https://site.example/salt.mp3" length="123" type="audio/mpeg"/>
  </item>
  <item><title>Eggs</title><guid>https://site.example/blog/eggs</guid><dc:date>2023-12-31T08:00:00Z</dc:date></item>
</channel></rss>`;

export const ATOM = `<?xml version="1.0"?>
<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="de" xml:base="https://site.example/a/">
  <title>Werkstatt</title><subtitle type="html">&lt;em&gt;Holz&lt;/em&gt; und Leim</subtitle>
  <link rel="self" href="feed"/><link href="./"/>
  <updated>2024-01-02T00:00:00Z</updated>
  <author><name>Tischlerei</name><uri>/wir</uri></author>
  <entry xml:base="2024/">
    <id>tag:site.example,2024:1</id><title>Hobel</title>
    <link rel="replies" type="text/html" href="hobel#k"/><link href="hobel"/>
    <link rel="enclosure" href="hobel.mp4" type="video/mp4" length="9"/>
    <published>2024-01-01T10:00:00+01:00</published><updated>2024-01-02T00:00:00Z</updated>
    <category term="Werkzeug"/>
    <source><title>Anderswo</title><id>other</id></source>
    <summary>a &lt; b</summary>
    <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>a &lt; b</p></div></content>
  </entry>
</feed>`;

export const RDF = `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"
  xmlns:dc="http://purl.org/dc/elements/1.1/">
  <channel rdf:about="https://site.example/"><title>Papers</title><link>https://site.example/</link>
    <items><rdf:Seq><rdf:li rdf:resource="https://site.example/1"/></rdf:Seq></items></channel>
  <item rdf:about="https://site.example/1"><title>One</title><link>https://site.example/1</link>
    <dc:date>2024-01-01T00:00:00+09:00</dc:date><dc:publisher>The Press</dc:publisher></item>
</rdf:RDF>`;

export const JSON_FEED = createJsonFeed({
  title: 'Snaps',
  home_page_url: '/',
  authors: [{ name: 'Studio' }],
  items: [
    {
      id: 7,
      url: '7',
      content_text: 'Fog',
      tags: ['sky', null],
      date_published: '2024-01-01T00:00:00Z',
      attachments: [{ url: '7.jpg', mime_type: 'image/jpeg', size_in_bytes: 5 }],
    },
    null,
  ],
});
