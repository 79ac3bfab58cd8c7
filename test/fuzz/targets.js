import { gzipSync } from 'node:zlib';
import { getArchivedPageLink } from '../../src/crawl/archived-pages.js';
import { listAnchors } from '../../src/discovery/html/anchors.js';
import { findClientRedirect } from '../../src/discovery/html/client-redirect.js';
import { findFeedAnchors } from '../../src/discovery/html/feed-anchors.js';
import { HtmlPage } from '../../src/discovery/html/html-scanner.js';
import { findBasePath, findSectionPages } from '../../src/discovery/html/navigation.js';
import { findPageLanguage, scanPage } from '../../src/discovery/html/scan-page.js';
import { iterateListedFeeds } from '../../src/feed/opml/opml-parser.js';
import { parseFeed } from '../../src/feed/parse/parse-feed.js';
import { createFeedRow } from '../../src/feed/row.js';
import { parseRobotsRules } from '../../src/http/politeness/robots-rules.js';
import { parseSearch } from '../../src/search/query-parser.js';
import { detectFormat } from '../../src/sources/detect-format.js';
import { readLinksFromList } from '../../src/sources/list/list-reader.js';
import { extractListEntries } from '../../src/sources/list/outline-entries.js';
import { parseOutlines } from '../../src/sources/list/outline-formats.js';
import { readArchive } from '../../src/sources/warc/archive-reader.js';
import { ATOM, JSON_FEED, RDF, RSS } from '../feed/samples.js';
import { createResponseRecord, createWarcRecord } from '../sources/warc-fixtures.js';

const PAGE_URL = new URL('https://a.example/blog/post');
const PAGE = `<!doctype html><html lang="en"><head><meta charset="utf-8"><title>A</title><base href="/blog/">
<meta name="robots" content="max-snippet:0, noindex"><meta name="generator" content="Hugo 1"><meta name=rating content=adult>
<meta http-equiv="refresh" content="0; url='/next'"><!-- comment --><link rel="blogroll" href="/roll.opml">
<link rel="alternate" type="application/rss+xml; charset=utf-8" title="Posts &amp; more" href="/feed.xml?a=1">
<script>window.location.href = "/other";</script></head><body><iframe src="/frame"></iframe>
<a class="rss" href='/comments/feed/'><img src="rss.png" alt="RSS"> Subscribe</a><a href="/blog/">Blog</a></body></html>`;
const LINK_HEADER = '</feed>; rel="alternate"; type="application/atom+xml"; title=A, </hub>; rel=hub';
const OPML = `<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE opml><opml version="2.0"><head><title>A</title></head><body><!-- comment -->
<outline text="Folder &amp; more">
<outline text='A' type="rss" xmlUrl="https://a.example/feed?a=1&b" htmlUrl="https://a.example/" category="/A/B,/C"/>
</outline>
</body></opml>`;
const LISTS = [
  'https://a.example/feed # note\n# comment\n- b.example\n1. [C](https://c.example/a_(b)) and _d.example_.\n"e.example",3\n',
  'Title\nname,url,category\n"A, ""B""",https://a.example/feed?a=1,2,News\n"C\nD",b.example,\n',
  'https://a.example/\t1\thttp://b.example/\nhttps://c.example/\t2\tnote\n',
  '[\n{"name": "A\\n", "url": "https://a.example/", "category": "B", "icon": ["c.example"]},\n"https://b.example/"\n]\n',
  '<?xml version="1.0"?>\n<urlset><url><loc>https://a.example/</loc></url>\n<dl><dt><a href="https://b.example/">B</a></dl></urlset>',
];
const WAT = JSON.stringify({
  Envelope: {
    'WARC-Header-Metadata': { 'WARC-Target-URI': PAGE_URL.href },
    'Payload-Metadata': {
      'HTTP-Response-Metadata': {
        'Response-Message': { Status: '200' },
        Headers: { Link: LINK_HEADER },
        'HTML-Metadata': { Head: { Link: [{ url: '/feed', rel: 'alternate', type: 'application/rss+xml' }] } },
      },
    },
  },
});
const HTTP_RESPONSE = `HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nLink: ${LINK_HEADER}\r\n\r\n1\r\na\r\n0\r\n\r\n`;

async function* splitIntoChunks(bytes) {
  for (let offset = 0; offset < bytes.length; offset += 65_536) yield bytes.subarray(offset, offset + 65_536);
}

async function parseList(text) {
  const detected = await detectFormat(splitIntoChunks(Buffer.from(text)), 'list');
  await Array.fromAsync(readLinksFromList(detected.bytes, detected.head, detected.text));
}

function parseArchive(bytes) {
  const counts = { records: 0, pages: 0, corrupt: 0 };
  return Array.fromAsync(readArchive({ bytes: splitIntoChunks(bytes), start: 0 }, getArchivedPageLink, counts));
}

function parsePage(text, headers) {
  const page = new HtmlPage(Buffer.from(text));
  const scan = scanPage(page, PAGE_URL, headers);
  const anchors = listAnchors(page);
  findFeedAnchors(page, anchors, PAGE_URL, scan.base, { isFeedList: true });
  findBasePath(anchors, PAGE_URL, scan.base);
  findSectionPages(anchors, PAGE_URL, scan.base, { isMenuOnly: false });
  findPageLanguage(page);
  for (const isShortener of [false, true]) findClientRedirect(page, scan, isShortener);
}

function parseFeedToRow(text) {
  const { feed } = parseFeed(Buffer.from(text), { url: PAGE_URL.href });
  if (feed) createFeedRow(PAGE_URL.href, feed, { status: 200, at: new Date(0) });
}

const createHeaders = (value) => ({ link: value, refresh: value, rating: value, 'x-robots-tag': value });

/** `maxLength` is the longest input worth trying, usually a limit that the parser's caller enforces. */
export const TARGETS = {
  'link lists': { samples: LISTS, parse: parseList },
  'source lists': { samples: LISTS, parse: (text) => extractListEntries(parseOutlines(Buffer.from(text))) },
  'WARC files': {
    samples: [String(createResponseRecord(PAGE_URL.href, '<link rel=feed href=/feed>')).repeat(2)],
    parse: (text) => parseArchive(Buffer.from(text)),
  },
  'gzipped WARC files': {
    samples: [gzipSync(createResponseRecord(PAGE_URL.href, 'a')).toString('latin1').repeat(2)],
    parse: (text) => parseArchive(Buffer.from(text, 'latin1')),
    // Each corrupt member costs a zlib stream, so a longer input would slow the run.
    maxLength: 2048,
  },
  'WARC responses': {
    samples: [HTTP_RESPONSE],
    parse: (text) => parseArchive(createWarcRecord('response', PAGE_URL.href, text)),
  },
  'WAT records': {
    samples: [WAT],
    parse: (text) =>
      parseArchive(createWarcRecord('metadata', PAGE_URL.href, text, { 'Content-Type': 'application/json' })),
  },
  'robots.txt': {
    samples: ['User-agent: *\nUser-agent: Fountain/1 # a\nDisallow: /*a*?b=%2F$\nAllow: /blog/é\r\nCrawl-delay: 1.5\n'],
    parse: (text) => parseRobotsRules(text, 'Fountain').isAllowed(PAGE_URL),
    maxLength: 512 * 1024,
  },
  pages: { samples: [PAGE], parse: parsePage, maxLength: 5 * 2 ** 20 },
  'page headers': {
    samples: [LINK_HEADER, '0; url=/a', 'bot: noindex, none'],
    parse: (text) => parsePage('', createHeaders(text)),
    maxLength: 65_536,
  },
  feeds: { samples: [RSS, ATOM, RDF, JSON_FEED], parse: parseFeedToRow },
  OPML: { samples: [OPML], parse: (text) => [...iterateListedFeeds(Buffer.from(text))] },
  'search queries': {
    samples: ['"rye bread" OR c++ -baking site:a.example l\'été 東京 bak*'],
    parse: parseSearch,
    maxLength: 150,
  },
};
