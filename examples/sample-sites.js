// Serves a few sample sites on loopback and prints links to them, for trying Fountain offline:
//   node examples/sample-sites.js | node dist/cli.js crawl --allow-private --state-dir demo
// It exits after a few seconds without a request. With --stay it runs until it is stopped.
import { once } from 'node:events';
import { closeSync, writeSync } from 'node:fs';
import { createServer } from 'node:http';

const IDLE_TIMEOUT_MS = 3000;
const DAY_MS = 86_400_000;

const createPage = (head, body = '') => ({
  body: `<!doctype html><title>A page</title>${head}<p>Some words.</p>${body}`,
});
const createFeedLink = (href, title) =>
  `<link rel="alternate" type="application/rss+xml" title="${title}" href="${href}">`;

function createFeed(title, headlines) {
  const items = headlines.map((headline, index) => {
    const date = new Date(Date.now() - index * DAY_MS).toUTCString();
    return `<item><title>${headline}</title><link>/${encodeURIComponent(headline)}</link><pubDate>${date}</pubDate></item>`;
  });
  const channel = `<title>${title}</title><link>/</link><language>en</language>${items.join('')}`;
  return { type: 'application/rss+xml', body: `<rss version="2.0"><channel>${channel}</channel></rss>` };
}

const server = createServer().listen(Number(process.env.PORT ?? 8321), '127.0.0.1');
await once(server, 'listening');
const getUrl = (site, path) => `http://${site}.localhost:${server.address().port}${path}`;

const responses = new Map([
  // Declares its feed, and a comments feed that is excluded.
  [
    getUrl('bakery', '/2027/rye/'),
    createPage(createFeedLink('/feed/', 'Feed') + createFeedLink('/comments/feed/', 'Comments Feed')),
  ],
  [getUrl('bakery', '/feed/'), createFeed('The Corner Bakery', ['Rye at last', 'A colder proof'])],
  // Reached through a URL shortener; its feed is linked only by an anchor.
  [getUrl('short', '/a1'), { status: 301, location: getUrl('tides', '/tables?utm_source=bluesky') }],
  [getUrl('tides', '/tables'), createPage('', '<a href="/files/tides.rss">RSS</a>')],
  [getUrl('tides', '/files/tides.rss'), createFeed('Tide Tables', ['Spring tide on Friday'])],
  // Does not link to its feed.
  [getUrl('moths', '/'), createPage('<meta name="generator" content="Hugo">')],
  [getUrl('moths', '/index.xml'), createFeed('Moth Notes', ['First of the year', 'A mild night', 'Building a trap'])],
  // Declares two feeds. One returns 404, which produces an error row.
  [getUrl('radio', '/'), createPage(createFeedLink('/shows.xml', 'Shows') + createFeedLink('/news.xml', 'News'))],
  [getUrl('radio', '/news.xml'), createFeed('Harbour Radio', ['New mast', 'Night schedule'])],
]);

const startupTimer = process.argv.includes('--stay')
  ? undefined
  : setTimeout(() => process.exit(), 4 * IDLE_TIMEOUT_MS);
let idleTimer;
server.on('request', (request, response) => {
  if (startupTimer) {
    clearTimeout(startupTimer);
    idleTimer = idleTimer?.refresh() ?? setTimeout(() => process.exit(), IDLE_TIMEOUT_MS);
  }
  const {
    status = 200,
    type = 'text/html',
    location,
    body,
  } = responses.get(`http://${request.headers.host}${request.url}`) ?? { status: 404 };
  response.writeHead(status, { 'content-type': type, ...(location && { location }) }).end(body);
});

writeSync(
  1,
  [getUrl('bakery', '/2027/rye/'), getUrl('short', '/a1'), getUrl('moths', '/'), getUrl('radio', '/'), ''].join('\n'),
);
closeSync(1);
