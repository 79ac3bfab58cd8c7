import { readDataFile } from '../common/package-files.js';

export const MAX_URL_LENGTH = 2048;
const MAX_USER_URL_LENGTH = 8192;
/** From RFC 1035, including a trailing dot. */
const MAX_HOSTNAME_LENGTH = 254;

export type UrlRejection = 'NotALink' | 'LinkTooLong' | 'SecretInLink' | 'FeedlessHost' | 'Blocked';

export type UrlFilterOptions = {
  blocks?: { has(url: URL): boolean };
  /** A URL that the user provided may be longer, contain a secret, or be on the catalog's block list. */
  isUserProvided?: boolean;
};

const rules =
  readDataFile<Record<'secretParameters' | 'secretWhenLong' | 'secretAddresses' | 'discontinued', string[]>>('links');
const LONG_VALUE = '(?=[^&]{0,99}\\d)[\\w%+/=-]{16}';
const SECRET_PARAMETER = new RegExp(
  `[?&;](?:(?:${rules.secretParameters.join('|')})=[^&]|(?:${rules.secretWhenLong.join('|')})=${LONG_VALUE})`,
  'i',
);
const SECRET_URL = new RegExp(rules.secretAddresses.join('|'), 'i');
const DISCONTINUED_HOST = new RegExp(
  `(?:^|\\.)(?:${rules.discontinued.map((host) => RegExp.escape(host)).join('|')})\\.?$`,
);

export function isHttpUrl(url: URL): boolean {
  return url.protocol === 'https:' || url.protocol === 'http:';
}

/** Whether `url` contains credentials or a token, and so must not be stored or displayed. */
export function containsSecret(url: URL): boolean {
  return url.username !== '' || url.password !== '' || SECRET_PARAMETER.test(url.search) || SECRET_URL.test(url.href);
}

/**
 * Returns the reason why `url` must not be requested, if any. Secrets are allowed, since redirects to signed URLs are
 * common.
 */
export function validateRequestUrl(
  url: URL,
  { blocks, isUserProvided }: UrlFilterOptions,
): Exclude<UrlRejection, 'SecretInLink' | 'FeedlessHost'> | undefined {
  if (!isHttpUrl(url)) return 'NotALink';
  if (url.href.length > (isUserProvided ? MAX_USER_URL_LENGTH : MAX_URL_LENGTH)) return 'LinkTooLong';
  if (url.hostname.length > MAX_HOSTNAME_LENGTH) return 'NotALink';
  return !isUserProvided && blocks?.has(url) ? 'Blocked' : undefined;
}

/**
 * The URL filter: returns the reason why `url` must not be stored or published, if any. It applies to URLs from links,
 * redirects, feeds and files alike.
 */
export function validateUrl(url: URL, options: UrlFilterOptions = {}): UrlRejection | undefined {
  const rejection = validateRequestUrl(url, options);
  if (rejection || options.isUserProvided) return rejection;
  if (containsSecret(url)) return 'SecretInLink';
  // robots.txt may forbid the request that would show that such a feed is gone.
  return DISCONTINUED_HOST.test(url.hostname) ? 'FeedlessHost' : undefined;
}
