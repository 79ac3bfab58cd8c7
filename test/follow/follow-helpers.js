import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { createTempDirectory, runFountain, startFountain } from '../support/command.js';
import { createDatabase } from '../support/servers.js';

/** Returns an RSS document. Each of `items` is a name, or `{ name, guid, link, date, text }`. */
export function createRss(items, head = '') {
  const formatItem = (item) => {
    const { name, guid = `id-${name}`, link = `/posts/${name}`, date, text } = item.name ? item : { name: item };
    const pubDate = date ? `<pubDate>${new Date(date).toUTCString()}</pubDate>` : '';
    const description = `<description>${text ?? `About ${name}`}</description>`;
    return `<item><title>${name}</title><guid isPermaLink="false">${guid}</guid><link>${link}</link>${pubDate}${description}</item>`;
  };
  return `<rss version="2.0"><channel><title>The Daily</title>${head}${items.map(formatItem).join('')}</channel></rss>`;
}

/**
 * Starts a server on loopback. `pages` maps a path to a body, which gets an ETag, or to `{ status, headers, body }`.
 */
export async function startSite(pages = {}, host = '127.0.0.1') {
  const requests = [];
  const server = createServer((request, response) => {
    const page = pages[request.url] ?? { status: 404 };
    const respond = (status, headers, body) => {
      requests.push({ path: request.url, headers: request.headers, status });
      response.writeHead(status, headers).end(body);
    };
    if (typeof page === 'function') return page(request, response);
    if (typeof page !== 'string') return respond(page.status ?? 200, page.headers, page.body);
    const etag = `"${createHash('sha1').update(page).digest('hex')}"`;
    return request.headers['if-none-match'] === etag ? respond(304, { etag }) : respond(200, { etag }, page);
  });
  await once(server.listen(0, host), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const origin = `http://${host}:${server.address().port}`;
  return { pages, requests, origin, close, url: (path) => origin + path };
}

/** Returns options for a library call on an empty store. */
export async function createStoreOptions(engine = 'sqlite') {
  const options = { stateDir: createTempDirectory(), allowPrivate: true, speed: 1000 };
  if (engine === 'sqlite') return options;
  const database = await createDatabase();
  onTestFinished(database.drop);
  return { ...options, store: database.url };
}

/** Returns functions that run CLI commands on one store. */
export function createCommandRunner({ stateDir, store }) {
  const buildArgs = (args) => [
    ...args,
    ...['--state-dir', stateDir, ...(store ? ['--store', store] : [])],
    ...(['show', 'items'].includes(args[0]) ? [] : ['--allow-private']),
  ];
  return {
    run: (args, options) => runFountain(buildArgs(args), options),
    start: (args, options) => startFountain(buildArgs(args), options),
  };
}

export const parseJsonLines = (text) => text.split('\n').slice(0, -1).map(JSON.parse);
export const getEventTitles = (events) => events.map(({ data }) => data.title.value);
