// A mock web: a proxy on loopback that responds for every hostname, over http and https, so no DNS is needed.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { isIP } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import tls from 'node:tls';
import { onTestFinished, vi } from 'vitest';

const HTML_HEADERS = { 'content-type': 'text/html; charset=utf-8' };
const NOT_FOUND = { status: 404, headers: HTML_HEADERS, body: '<h1>Not found</h1>' };

export const createHtmlResponse = (head = '', body = '<p>A short note.</p>') => ({
  headers: HTML_HEADERS,
  body: `<!doctype html><html><head><title>A page</title>${head}</head><body>${body}</body></html>`,
});

export const createFeedLinkTag = (href, title, type = 'application/rss+xml') =>
  `<link rel="alternate" type="${type}"${title ? ` title="${title}"` : ''} href="${href}">`;

export const createRedirectResponse = (location, status = 301) => ({ status, headers: { location } });

/** Creates two items that are unique to `title`. */
export const createItems = (title, origin = 'http://items.example') =>
  [2, 1].map((n) => ({ title: `${title} ${n}`, link: `${origin}/${encodeURIComponent(title)}/entry-${n}` }));

const formatElement = (name, text) => (text ? `<${name}>${text.replaceAll('&', '&amp;')}</${name}>` : '');

export function createRssResponse(title, { link, items = createItems(title), extra = '' } = {}) {
  const entries = items.map(
    (item) =>
      `<item>${formatElement('title', item.title)}${formatElement('link', item.link)}${item.extra ?? ''}</item>`,
  );
  const channel = `${formatElement('title', title)}${formatElement('link', link)}${extra}${entries.join('')}`;
  return {
    headers: { 'content-type': 'application/rss+xml' },
    body: `<?xml version="1.0"?><rss version="2.0"><channel>${channel}</channel></rss>`,
  };
}

export function createAtomResponse(title, { link, items = createItems(title), extra = '' } = {}) {
  const formatLink = (href) => (href ? `<link href="${href.replaceAll('&', '&amp;')}"/>` : '');
  const entries = items.map(
    (item) => `<entry>${formatElement('title', item.title)}${formatLink(item.link)}${item.extra ?? ''}</entry>`,
  );
  return {
    headers: { 'content-type': 'application/atom+xml' },
    body: `<feed xmlns="http://www.w3.org/2005/Atom">${formatElement('title', title)}${formatLink(link)}${extra}${entries.join('')}</feed>`,
  };
}

function createCertificateAuthority(directory) {
  const [key, caFile] = [join(directory, 'key.pem'), join(directory, 'ca.pem')];
  const openssl = (...args) => execFileSync('openssl', args, { stdio: 'pipe' });
  const issueCertificate = (name, ...args) => openssl('req', '-x509', '-key', key, '-subj', `/CN=${name}`, ...args);
  openssl('ecparam', '-name', 'prime256v1', '-genkey', '-noout', '-out', key);
  issueCertificate('Test authority', '-out', caFile);
  const contexts = new Map();
  const getSecureContext = (host) => {
    if (!contexts.has(host)) {
      const name = `subjectAltName=${isIP(host) ? 'IP' : 'DNS'}:${host}`;
      const cert = issueCertificate('Test site', '-CA', caFile, '-CAkey', key, '-addext', name);
      contexts.set(host, tls.createSecureContext({ key: readFileSync(key), cert }));
    }
    return contexts.get(host);
  };
  return { caFile, getSecureContext };
}

/**
 * Starts a mock web for the current test, and points this process's proxy variables at it. `pages` maps exact URLs to
 * replies and may be mutated later, or is one function for all URLs; anything else is a 404. A reply is `{ status,
 * headers, body }` (or `bodyBase64`), an HTML string, `{ reset: true }` to destroy the connection, or a possibly async
 * function from `(url, request)` to one of these. `rejectsTls(host)` makes the TLS handshake fail. Spread `options`
 * into a library call; pass `flags` and `env` to a command. `requests` logs `{ url, headers, at }`.
 */
export async function startMockWeb(pages = {}, { rejectsTls = () => false } = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'fountain-web-'));
  const { caFile, getSecureContext } = createCertificateAuthority(directory);
  const requests = [];
  const sockets = new Set();
  const server = createServer({ maxHeaderSize: 65_536 }, async (request, response) => {
    const { headers, socket } = request;
    const url = new URL(socket.encrypted ? `https://${headers.host}${request.url}` : request.url);
    requests.push({ url: url.href, headers, at: Date.now() });
    const route = typeof pages === 'function' ? pages : pages[url.href];
    const routeResult = (typeof route === 'function' ? await route(url, request) : route) ?? NOT_FOUND;
    const reply = typeof routeResult === 'string' ? { headers: HTML_HEADERS, body: routeResult } : routeResult;
    if (reply.reset) return void socket.destroy();
    response.writeHead(reply.status ?? 200, reply.headers);
    response.end(reply.bodyBase64 ? Buffer.from(reply.bodyBase64, 'base64') : reply.body);
  });
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  server.on('connect', (request, socket) => {
    const host = new URL(`https://${request.url}`).hostname.replace(/^\[|\]$/g, '');
    socket.on('error', () => {}).write('HTTP/1.1 200 Connected\r\n\r\n');
    if (rejectsTls(host)) socket.once('data', () => socket.end('HTTP/1.1 400 Bad Request\r\n\r\n'));
    else
      server.emit('connection', new tls.TLSSocket(socket, { isServer: true, secureContext: getSecureContext(host) }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const proxy = `http://127.0.0.1:${server.address().port}`;
  const env = { http_proxy: proxy, https_proxy: proxy, no_proxy: '', NO_PROXY: '', NODE_EXTRA_CA_CERTS: caFile };
  // Under npm, its own settings take precedence.
  for (const name of ['http_proxy', 'https_proxy', 'proxy', 'no_proxy']) env[`npm_config_${name}`] = '';
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  // Node reads NODE_EXTRA_CA_CERTS only at startup.
  const { connect } = tls;
  const secureContext = tls.createSecureContext({ ca: readFileSync(caFile) });
  tls.connect = (options, ...rest) =>
    connect(options.socket ? { ...options, secureContext } : { secureContext, ...options }, ...rest);
  onTestFinished(() => {
    tls.connect = connect;
    vi.unstubAllEnvs();
    for (const socket of sockets) socket.destroy();
    server.close();
    rmSync(directory, { recursive: true, force: true });
  });
  return {
    requests,
    /** The requested URLs in order, excluding robots.txt. */
    getFetchedUrls: () => requests.map(({ url }) => url).filter((url) => !url.endsWith('/robots.txt')),
    options: { allowPrivate: true, speed: 1000, lookup: async () => ['127.0.0.1'] },
    flags: ['--allow-private'],
    env,
  };
}
