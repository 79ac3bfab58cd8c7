// The server process of soak.js: unlimited small sites under `.localhost`, and a Jetstream server.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { WebSocketServer } from 'ws';

const FILLER = '<p>Words that stand in for an article, with <a href="/more">a link</a> in them.</p>'.repeat(200);
const FEED_LINK = '<link rel="alternate" type="application/rss+xml" href="/all.xml">';
/** The fraction of posts with a link, as on the live firehose. */
const LINK_FRACTION = 0.3;
const TEXT = 'Some words of the length that people usually post, and a few more. '.repeat(4);

function getResponseBody(host, path) {
  const hasFeed = Number(/\d+/.exec(host)) % 5 < 3;
  if (path === '/all.xml' && hasFeed) {
    const formatItem = (n) => `<item><title>Entry ${n}</title><link>http://${host}/${n}</link></item>`;
    return `<rss version="2.0"><channel><title>${host}</title>${[1, 2, 3, 4, 5].map(formatItem).join('')}</channel></rss>`;
  }
  return path === '/' || path.startsWith('/2027/') ? `<!doctype html>${hasFeed ? FEED_LINK : ''}${FILLER}` : undefined;
}

/** Returns a link with a long-tailed site distribution: most go to a few sites, and new sites keep appearing. */
export function generateLink(sites, port, index, site = Math.floor(sites ** Math.random())) {
  return `http://s${site}.localhost:${port}/2027/story-${index}?utm_source=bluesky`;
}

function createPostEvent(index, link) {
  const facets = link && [{ features: [{ $type: 'app.bsky.richtext.facet#link', uri: link }] }];
  const record = { $type: 'app.bsky.feed.post', createdAt: new Date().toISOString(), facets, text: TEXT };
  const commit = { rev: `r${index}`, operation: 'create', collection: record.$type, rkey: `k${index}`, record };
  const envelope = { did: `did:plc:${index % 9973}`, time_us: Date.now() * 1000, cursor: index + 1 };
  return JSON.stringify({ ...envelope, kind: 'commit', commit });
}

/** Sends `posts` posts at up to `rate` per second, and notifies the parent process when the client has read them. */
async function streamPosts(socket, { sites, posts, rate }, port) {
  const startedAt = Date.now();
  for (let index = 0; index < posts && socket.readyState === socket.OPEN;) {
    const dueCount = Math.min(posts, index + 1000, ((Date.now() - startedAt) * rate) / 1000);
    for (; index < dueCount && socket.bufferedAmount < 2 ** 20; index += 1) {
      socket.send(createPostEvent(index, Math.random() < LINK_FRACTION ? generateLink(sites, port, index) : undefined));
    }
    await new Promise((resolve) => setTimeout(resolve, rate > 1e6 ? 0 : 20));
  }
  socket.ping();
  await once(socket, 'pong');
  process.send({ seconds: (Date.now() - startedAt) / 1000 });
}

if (process.argv[2] === 'serve') {
  const server = createServer((request, response) => {
    const body = getResponseBody(request.headers.host, request.url);
    response.writeHead(body ? 200 : 404).end(body);
  }).listen({ host: '127.0.0.1', port: 0, backlog: 4096 });
  await once(server, 'listening');
  const { port } = server.address();
  let streamOptions;
  process.on('message', (message) => {
    streamOptions = message;
  });
  process.on('disconnect', () => process.exit());
  new WebSocketServer({ server }).on('connection', (socket) =>
    streamPosts(
      socket.on('error', () => {}),
      streamOptions,
      port,
    ),
  );
  process.send({ port });
}
