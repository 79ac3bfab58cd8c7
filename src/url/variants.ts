// URL variants: one feed may be linked with `http` or `https`, with or without `www.`, and with or without a trailing
// slash.

/** Removes a leading `www.` from `host`, unless it is the registrable name, as in `www.com`. */
export function stripWww(host: string): string {
  return host.startsWith('www.') && host.includes('.', 4) ? host.slice(4) : host;
}

/** Returns a key that is equal for the `http`, `https`, `www.` and bare variants of `href`. */
export function getFeedKey(href: string): string {
  return href.replace(/^https?:\/\/(?:www\.)?/i, '');
}

/** Returns the other URLs that have the same `getFeedKey` as `href`. */
export function getUrlVariants(href: string): string[] {
  const key = getFeedKey(href);
  return ['http://', 'https://', 'http://www.', 'https://www.']
    .map((prefix) => prefix + key)
    .filter((other) => other !== href);
}

/** Like `getFeedKey`, but also ignores a trailing slash, although that variant may be a different feed. */
export function getDuplicateKey(href: string): string {
  return getFeedKey(href).replace(/\/(?=\?|$)/, '');
}

/** Returns the other URLs that have the same `getDuplicateKey` as `href`. */
export function getDuplicateUrls(href: string): string[] {
  const [, path = '', query = ''] = /^([^?]*)(.*)$/s.exec(href) ?? [];
  const slashVariant = (path.endsWith('/') ? path.slice(0, -1) : `${path}/`) + query;
  return [...getUrlVariants(href), slashVariant, ...getUrlVariants(slashVariant)];
}
