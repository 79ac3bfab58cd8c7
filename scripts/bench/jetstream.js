// Measures the bytes and client CPU time of a Jetstream event, with and without compression. Build first.
//   node scripts/bench/jetstream.js [--events 3000]
import { fork } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { WebSocketServer } from 'ws';
import { JetstreamClient } from '../../dist/sources/bluesky/jetstream-client.js';
import { printResult } from './catalog-command.js';
import { createSeededRandom, generateRow } from './catalog-data.js';

const { values: flags } = parseArgs({
  options: { events: { type: 'string', default: '3000' }, server: { type: 'string' } },
});
const eventCount = Number(flags.events);

/** Creates a reply of about 850 bytes, whose identifiers are as incompressible as real ones. */
function createEvent(index, random) {
  const createId = (name, length) =>
    hash('sha256', name + index, 'base64url')
      .toLowerCase()
      .slice(0, length);
  const createCid = (name) => `bafyrei${createId(name, 26)}${createId(`${name}2`, 26)}`;
  const parent = {
    cid: createCid('parent'),
    uri: `at://did:plc:${createId('to', 24)}/app.bsky.feed.post/${createId('key', 13)}`,
  };
  const { title, subtitle, rss_href } = generateRow(index, random, Date.now());
  const record = {
    $type: 'app.bsky.feed.post',
    createdAt: new Date().toISOString(),
    text: `${title} ${subtitle}`,
    reply: { parent, root: parent },
    embed: index % 3 === 0 ? { $type: 'app.bsky.embed.external', external: { uri: rss_href } } : undefined,
  };
  const commit = {
    rev: createId('rev', 13),
    operation: 'create',
    collection: record.$type,
    rkey: createId('rkey', 13),
    record,
    cid: createCid('cid'),
  };
  return JSON.stringify({ did: `did:plc:${createId('did', 24)}`, time_us: Date.now() * 1000, kind: 'commit', commit });
}

async function serveEvents() {
  const server = new WebSocketServer({
    host: '127.0.0.1',
    port: 0,
    perMessageDeflate: flags.server === 'deflate' && { threshold: 128 },
  });
  await once(server, 'listening');
  process.send(server.address().port);
  const [socket, request] = await once(server, 'connection');
  const random = createSeededRandom(1);
  for (let index = 0; index < eventCount; index++) {
    await new Promise((resolve) => socket.send(createEvent(index, random), resolve));
    // Live events arrive singly, which costs more than a batch.
    await sleep(1);
  }
  process.send(request.socket.bytesWritten);
}

async function measureClient(compression) {
  const server = fork(import.meta.filename, ['--server', compression, '--events', flags.events]);
  const [port] = await once(server, 'message');
  const controller = new AbortController();
  const startUsage = process.cpuUsage();
  const servers = [`ws://127.0.0.1:${port}`];
  const client = new JetstreamClient({ servers, signal: controller.signal, onLinks() {}, onNotice: console.error });
  const [byteCount] = await once(server, 'message');
  while (client.eventCount < eventCount) await sleep(10);
  const { user, system } = process.cpuUsage(startUsage);
  controller.abort();
  server.kill();
  const formatPerEvent = (total) => Math.round(total / eventCount);
  printResult(compression, `${formatPerEvent(byteCount)} bytes and ${formatPerEvent(user + system)} CPU µs per event`);
}

if (flags.server) await serveEvents();
else for (const compression of ['none', 'deflate']) await measureClient(compression);
