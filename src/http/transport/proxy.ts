import { getProxyForUrl } from 'proxy-from-env';
import { UsageError } from '../../common/errors.js';

/** Returns the proxy that the environment configures for the http(s) `origin`, or the empty string. */
export function getProxyUrl(origin: string): string {
  const proxy = getProxyForUrl(origin);
  if (proxy && !/^https?:$/.test(URL.parse(proxy)?.protocol ?? ''))
    throw new UsageError(`invalid proxy for ${origin}: HTTP_PROXY, HTTPS_PROXY and ALL_PROXY must be http(s) URLs`);
  return proxy;
}

/** A service on loopback is connected to directly, since a proxy would reach its own loopback interface. */
export function isLoopbackUrl({ hostname }: URL): boolean {
  return /^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname);
}
