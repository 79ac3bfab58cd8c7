import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';

export function createWarcRecord(type, url, block, fields = {}) {
  const bytes = Buffer.from(block);
  const head = { 'WARC-Type': type, 'WARC-Target-URI': url, 'Content-Length': bytes.length, ...fields };
  const lines = Object.entries(head).map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.concat([Buffer.from(`WARC/1.0\r\n${lines.join('')}\r\n`), bytes, Buffer.from('\r\n\r\n')]);
}

export function createResponseRecord(url, body, { status = 200, headers = 'Content-Type: text/html', ...fields } = {}) {
  const head = Buffer.from(`HTTP/1.1 ${status} Whatever\r\n${headers}\r\n\r\n`);
  return createWarcRecord('response', url, Buffer.concat([head, Buffer.from(body)]), fields);
}

export const createFeedLinkTag = (href = '/feed.xml') =>
  `<link rel="alternate" type="application/rss+xml" href="${href}">`;
export const createPageRecords = (urls, filler = () => '') =>
  urls.map((url) => createResponseRecord(url, createFeedLinkTag() + filler()));
/** Compresses each record as a separate gzip member. */
export const gzipRecords = (records) => Buffer.concat(records.map((warcRecord) => gzipSync(warcRecord)));

/**
 * Serves `files` with range support. `intercept(request, response, bytes)` returns true if it has sent the response.
 */
export async function serveFiles(files, intercept = () => false) {
  const requests = [];
  const server = createServer((request, serverResponse) => {
    const file = files[request.url];
    const start = Number(/\d+/.exec(request.headers.range ?? '0')[0]);
    requests.push({ path: request.url, start });
    if (file) {
      serverResponse.statusCode = start > 0 ? 206 : 200;
      serverResponse.setHeader('content-length', file.length - start).setHeader('etag', '"1"');
      if (start > 0) serverResponse.setHeader('content-range', `bytes ${start}-${file.length - 1}/${file.length}`);
    } else serverResponse.statusCode = 404;
    if (!intercept(request, serverResponse, file?.subarray(start))) serverResponse.end(file?.subarray(start));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}
