// Serves generated feeds, each on a loopback address of its own, and sends their URLs to the parent process.
// Usage: fork('merge-server.js', [SOURCES, ITEMS])
import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';

const [sourceCount, itemCount] = process.argv.slice(2).map(Number);
const WORDS = 'the of and to in river stone café garden signal paper winter engine market quiet “news” story'.split(
  ' ',
);

let seed = 1;
function getRandomInteger(upperBound) {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed % upperBound;
}
const generateWords = (count) => Array.from({ length: count }, () => WORDS[getRandomInteger(WORDS.length)]).join(' ');
const PARAGRAPHS = Array.from(
  { length: 500 },
  () => `<p>${generateWords(40)} <a href="https://example.org/">${generateWords(3)}</a> ${generateWords(30)}</p>`,
);

/** One feed in three has full-text items, and one in four is Atom. */
function generateFeed(sourceIndex, origin) {
  const posts = Array.from({ length: itemCount }, (_, index) => ({
    title: generateWords(7),
    link: `${origin}/posts/${index}`,
    date: new Date(Date.UTC(2024, 0) + getRandomInteger(500_000) * 60_000),
    summary: generateWords(45),
    body:
      sourceIndex % 3
        ? ''
        : Array.from({ length: 8 }, () => PARAGRAPHS[getRandomInteger(PARAGRAPHS.length)]).join('\n'),
  }));
  if (sourceIndex % 4 === 0) {
    const entries = posts.map(
      ({ title, link, date, summary, body }) => `<entry><title>${title}</title><link href="${link}"/><id>${link}</id>
        <updated>${date.toISOString()}</updated><author><name>Editor</name></author><category term="${generateWords(1)}"/>
        <summary>${summary}</summary>${body && `<content type="html">${body.replaceAll('<', '&lt;')}</content>`}</entry>`,
    );
    return `<feed xmlns="http://www.w3.org/2005/Atom"><title>Site ${sourceIndex}</title>${entries.join('\n')}</feed>`;
  }
  const items = posts.map(
    ({ title, link, date, summary, body }) => `<item><title>${title}</title><link>${link}</link><guid>${link}</guid>
      <pubDate>${date.toUTCString()}</pubDate><dc:creator>Editor</dc:creator><category>${generateWords(1)}</category>
      <description>${summary}</description>${body && `<content:encoded><![CDATA[${body}]]></content:encoded>`}</item>`,
  );
  return `<rss version="2.0" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:content="http://purl.org/rss/1.0/modules/content/">
    <channel><title>Site ${sourceIndex}</title>${items.join('\n')}</channel></rss>`;
}

const urls = [];
let totalBytes = 0;
for (let sourceIndex = 0; sourceIndex < sourceCount; sourceIndex++) {
  const ipAddress = `127.6.${Math.floor(sourceIndex / 250)}.${(sourceIndex % 250) + 1}`;
  const server = createServer();
  await once(server.listen(0, ipAddress), 'listening');
  const origin = `http://${ipAddress}:${server.address().port}`;
  const xml = Buffer.from(`<?xml version="1.0" encoding="utf-8"?>\n${generateFeed(sourceIndex, origin)}`);
  const body = gzipSync(xml, { level: 1 });
  const headers = { 'content-type': 'application/xml; charset=utf-8', 'content-encoding': 'gzip' };
  server.on('request', ({ url }, response) => {
    if (url === '/feed') response.writeHead(200, headers).end(body);
    else response.writeHead(200, { 'content-type': 'text/html' }).end(PARAGRAPHS.slice(0, 20).join(''));
  });
  urls.push(`${origin}/feed`);
  totalBytes += xml.length;
}
process.on('disconnect', () => process.exit());
process.send({ urls, bytes: totalBytes });
