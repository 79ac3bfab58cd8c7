// The feed server of poll.js. Each host has its own loopback IP address, and one feed in four has no ETag.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

/** On a loaded machine a client may send its request minutes after connecting, and a 408 would skip its work. */
const NO_TIMEOUTS = { headersTimeout: 0, requestTimeout: 0 };
const [feedCount, hostCount, itemCount, delayMs] = process.argv.slice(2).map(Number);
const [samplesDirectory, hasPages] = process.argv.slice(6);
/** On a message from the parent, each feed gains this many items. */
const NEW_ITEM_COUNT = 2;
let hasNewItems = false;
const originals = samplesDirectory
  ? readdirSync(samplesDirectory).map((name) => readFileSync(join(samplesDirectory, name)))
  : undefined;
let samples = originals?.map((bytes) => gzipSync(bytes));
const HOUR = 3_600_000;
const startedAt = Date.now();
const TEXT = '&lt;p&gt;The river rose in the night, and the town woke to water in every street.&lt;/p&gt;'.repeat(8);
const PAGE = `<html><body><nav>${'<a href="/">Section</a>'.repeat(40)}</nav>${'<p>The town woke to <b>water</b> in every street.</p>'.repeat(80)}</body></html>`;

function generateFeed(feedIndex) {
  const entries = Array.from({ length: itemCount }, (_, itemIndex) => {
    const link = `/posts/${feedIndex}-${itemIndex}`;
    const date = new Date(startedAt - (itemIndex + 1) * 7 * HOUR).toUTCString();
    return `<item><title>Story ${itemIndex} of site ${feedIndex}</title>${hasPages && `<link>${link}</link>`}<guid isPermaLink="false">${link}</guid>
      <pubDate>${date}</pubDate><description>${TEXT}</description></item>`;
  });
  return `<?xml version="1.0"?><rss version="2.0"><channel><title>Site ${feedIndex}</title>${entries.join('')}</channel></rss>`;
}

/** Repeats the first items of `bytes` before them, with other ids, links and titles. */
function addItems(bytes) {
  let count = 0;
  const copyItem = (item) =>
    item.replace(/(\]\]>)?<\/(?:guid|id|link|title)>/g, 'new$&').replace(/href="[^"]*/g, '$&new');
  const text = bytes
    .toString('latin1')
    .replace(/<(item|entry)[ >].*?<\/\1>/gs, (item) => (++count > NEW_ITEM_COUNT ? item : copyItem(item) + item));
  return Buffer.from(text, 'latin1');
}

function handleRequest(request, response) {
  if (request.url === '/robots.txt') return response.writeHead(404).end();
  if (request.url.startsWith('/posts/')) return response.writeHead(200, { 'content-type': 'text/html' }).end(PAGE);
  const feedIndex = Number(request.url.slice(1));
  const validators = feedIndex % 4 === 0 ? {} : { etag: `"${feedIndex}"` };
  if (request.headers['if-none-match'] && !hasNewItems) return response.writeHead(304, validators).end();
  response.writeHead(200, { 'content-type': 'application/rss+xml', 'content-encoding': 'gzip', ...validators });
  response.end(
    samples
      ? samples[feedIndex % samples.length]
      : gzipSync(hasNewItems ? addItems(Buffer.from(generateFeed(feedIndex))) : generateFeed(feedIndex), { level: 1 }),
  );
}

const origins = [];
for (let hostIndex = 0; hostIndex < hostCount; hostIndex++) {
  const ipAddress = `127.77.${Math.floor(hostIndex / 250)}.${(hostIndex % 250) + 1}`;
  const server = createServer(NO_TIMEOUTS, (request, response) =>
    setTimeout(handleRequest, delayMs, request, response),
  );
  await once(server.listen(0, ipAddress), 'listening');
  origins.push(`http://${ipAddress}:${server.address().port}`);
}
process.on('message', () => {
  hasNewItems = true;
  samples &&= originals.map((bytes) => gzipSync(addItems(bytes)));
  process.send('updated');
});
process.on('disconnect', () => process.exit());
const urls = Array.from({ length: feedCount }, (_, feedIndex) => `${origins[feedIndex % hostCount]}/${feedIndex}`);
process.send({ urls, bytes: generateFeed(feedCount).length });
