import { request } from 'node:http';
import { connect as netConnect, type Socket } from 'node:net';
import { SECOND } from '../../common/time.js';
import { formatBasicAuthorization } from '../request-headers.js';
import { getProxyUrl, isLoopbackUrl } from './proxy.js';
import { connectTls, getIssuerUrl, type SecureSocket, type TlsSettings } from './tls.js';

/** The parameters and state of connecting to one origin. */
export type ConnectOptions = {
  url: URL;
  /** The IP addresses that passed SSRF protection. No other address is connected to. */
  ipAddresses: readonly string[];
  /** Resolves further validated addresses. Called only if none of `ipAddresses` accepts a connection. */
  resolveFallbackAddresses(): Promise<readonly string[]>;
  proxy?: URL;
  tlsSettings?: TlsSettings;
  /** The socket of the latest attempt, so that the owner can abort it. */
  socket?: Socket;
  isClosed: boolean;
};

const MAX_ADDRESS_ATTEMPTS = 3;
const FALLBACK_DELAY_MS = 10 * SECOND;

const usesTls = ({ protocol }: URL) => protocol === 'https:' || protocol === 'wss:';
const getPort = (url: URL) => Number(url.port) || (usesTls(url) ? 443 : 80);
const getBareHostname = ({ hostname }: URL) => hostname.replace(/^\[|\]$/g, '');

export function getProxyHeaders(proxy: URL): string[] {
  return proxy.username || proxy.password ? ['proxy-authorization', formatBasicAuthorization(proxy)] : [];
}

/** Resolves once `socket` is ready for a request. A certificate error gets the properties `issuer` and `issuerUrl`. */
function waitUntilConnected(options: ConnectOptions, socket: Socket | SecureSocket): Promise<Socket> {
  options.socket = socket;
  return new Promise((resolve, reject) => {
    socket.on('error', (error) => {
      const { peerCertificate, authorized } = socket as SecureSocket;
      const details = peerCertificate &&
        !authorized && { issuer: peerCertificate.issuer, issuerUrl: getIssuerUrl(peerCertificate) };
      reject(Object.assign(error, details));
    });
    socket.once('encrypted' in socket ? 'secureConnect' : 'connect', () => resolve(socket));
  });
}

function openSocket(options: ConnectOptions, url: URL, host: string, tlsSettings?: TlsSettings): Promise<Socket> {
  const target = { host, port: getPort(url) };
  const socket = usesTls(url) ? connectTls(url.hostname, target, tlsSettings) : netConnect(target);
  return waitUntilConnected(options, socket.setNoDelay(true));
}

async function connectDirectly(options: ConnectOptions): Promise<Socket> {
  const untriedAddresses = options.ipAddresses.slice(0, MAX_ADDRESS_ATTEMPTS);
  let fallbackLookup: Promise<unknown> | undefined;
  const hasNext = async () => {
    if (untriedAddresses.length === 0)
      fallbackLookup ??= options
        .resolveFallbackAddresses()
        .then((fallbackAddresses) => untriedAddresses.push(...fallbackAddresses.slice(0, 2)));
    await fallbackLookup;
    return untriedAddresses.length > 0 && !options.isClosed;
  };
  for (;;) {
    const attempt = openSocket(options, options.url, untriedAddresses.shift() ?? '', options.tlsSettings);
    const { socket } = options;
    const abortIfStalled = async () => {
      const isStalled = socket?.connecting && (await hasNext()) && socket.connecting;
      if (isStalled) socket.destroy(Object.assign(new Error('connect timed out'), { syscall: 'connect' }));
    };
    const timer = setTimeout(abortIfStalled, FALLBACK_DELAY_MS);
    try {
      return await attempt;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).syscall !== 'connect' || !(await hasNext())) throw error;
    } finally {
      clearTimeout(timer);
    }
  }
}

async function connectViaProxy(options: ConnectOptions, proxy: URL): Promise<Socket> {
  const { url } = options;
  const socket = await openSocket(options, proxy, getBareHostname(proxy));
  if (url.protocol === 'http:') return socket;
  const path = `${url.hostname}:${getPort(url)}`;
  await new Promise<void>((resolve, reject) => {
    const headers = ['host', path, ...getProxyHeaders(proxy)];
    request({ method: 'CONNECT', path, headers, createConnection: () => socket })
      .on('connect', ({ statusCode }) => {
        if (statusCode === 200) return resolve();
        socket.destroy();
        reject(new Error(`the proxy responded to CONNECT with HTTP ${statusCode}`));
      })
      .on('error', reject)
      .end();
  });
  return usesTls(url) ? waitUntilConnected(options, connectTls(url.hostname, { socket }, options.tlsSettings)) : socket;
}

/**
 * Returns a socket for requests to the origin. For http through a proxy, requests must use the absolute URL as their
 * target.
 */
export function connect(options: ConnectOptions): Promise<Socket> {
  if (options.isClosed) return Promise.reject(new Error('connection closed'));
  return options.proxy ? connectViaProxy(options, options.proxy) : connectDirectly(options);
}

/** Wraps `connect` in the callback signature that undici and `http.request` expect. */
export function createConnector(options: ConnectOptions) {
  return (_: unknown, callback: (...result: [error: null, socket: Socket] | [error: Error, socket: null]) => void) =>
    void connect(options).then(
      (socket) => callback(null, socket),
      (error) => callback(error, null),
    );
}

/** Destroys the socket of `options`, and prevents further attempts to connect. */
export function abortConnection(options: ConnectOptions): void {
  options.isClosed = true;
  options.socket?.destroy(new Error('connection closed'));
}

/** For a user-configured http(s) or ws(s) service: the system resolver, no SSRF protection, and no proxy for loopback. */
export function getServiceConnectOptions(url: URL): ConnectOptions {
  const proxy = isLoopbackUrl(url) ? null : URL.parse(getProxyUrl(url.origin.replace(/^ws/, 'http')));
  const ipAddresses = [getBareHostname(url)];
  return { url, ipAddresses, resolveFallbackAddresses: async () => [], proxy: proxy ?? undefined, isClosed: false };
}
