// Servers that stall, never end or send too much, mixed in among ordinary sites.
import { gzipSync } from 'node:zlib';

const HTML = { 'content-type': 'text/html' };
const XML = { 'content-type': 'application/rss+xml' };
const PAGE_WITH_FEED_LINK = {
  headers: HTML,
  body: '<head><link rel="alternate" type="application/rss+xml" href="/f.xml"></head>',
};
const HOSTS_PER_BEHAVIOR = 5;

const createSlowResponse = (headers) => ({
  stream(response) {
    const timer = setInterval(() => response.write('<!-- -->'), 1000);
    response.on('close', () => clearInterval(timer)).writeHead(200, headers);
  },
});
const createEndlessResponse = (headers, prefix, filler) => ({
  stream(response) {
    const chunk = Buffer.from(filler.repeat(4096));
    const writeChunk = () => !response.destroyed && response.write(chunk, () => setTimeout(writeChunk, 1));
    response.writeHead(200, headers).write(prefix, writeChunk);
  },
});

export function addFaultyHosts(web) {
  const gzipBomb = Buffer.concat(Array(64).fill(gzipSync(Buffer.alloc(2 ** 24, ' '))));
  const entities = Array.from({ length: 12 }, (_, n) => `<!ENTITY e${n + 1} "${`&e${n};`.repeat(10)}">`).join('');
  const serveAsFeed = (reply) => (url) => (url.pathname === '/f.xml' ? reply : PAGE_WITH_FEED_LINK);
  const behaviors = {
    silent: () => ({ stream() {} }),
    reset: () => ({ stream: (response) => response.socket?.destroy() }),
    loop: (url) => ({ status: 302, headers: { location: `${url.pathname}x` } }),
    busy: () => ({ status: 429, headers: { 'retry-after': '86400' } }),
    video: () => createEndlessResponse({ 'content-type': 'video/mp4' }, '', '0123456789abcdef'),
    'drip-page': () => createSlowResponse(HTML),
    'endless-page': () => createEndlessResponse(HTML, '<html><head>', '<meta name="a">'),
    'packed-page': () => ({ headers: { ...HTML, 'content-encoding': 'gzip' }, body: gzipBomb }),
    'nested-page': () => ({ headers: HTML, body: '<div>'.repeat(300_000) }),
    'drip-feed': serveAsFeed(createSlowResponse(XML)),
    'endless-feed': serveAsFeed(createEndlessResponse(XML, '<rss><channel>', '<item><title>a</title></item>')),
    'packed-feed': serveAsFeed({ headers: { ...XML, 'content-encoding': 'gzip' }, body: gzipBomb }),
    'nested-feed': serveAsFeed({ headers: XML, body: `<rss><channel>${'<a>'.repeat(300_000)}` }),
    'entity-feed': serveAsFeed({
      headers: XML,
      body: `<!DOCTYPE rss [<!ENTITY e0 "aa">${entities}]><rss><channel><title>&e12;</title></channel></rss>`,
    }),
  };
  const behaviorsByHost = new Map(
    Object.entries(behaviors).flatMap(([name, behavior]) =>
      Array.from({ length: HOSTS_PER_BEHAVIOR }, (_, n) => [`rough-${name}-${n}.example`, behavior]),
    ),
  );
  return {
    ...web,
    hosts: [...web.hosts, ...behaviorsByHost.keys()],
    links: [
      ...[...behaviorsByHost.keys()].map((host) => `https://${host}/page`),
      'not a link',
      '',
      'https://',
      `https://long.example/${'a'.repeat(200_000)}`,
      ...web.links,
    ],
    respond: (url) =>
      behaviorsByHost.has(url.hostname) && url.pathname !== '/robots.txt'
        ? behaviorsByHost.get(url.hostname)(url)
        : web.respond(url),
  };
}
