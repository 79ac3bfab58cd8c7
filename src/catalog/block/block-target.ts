import { UsageError } from '../../common/errors.js';
import { classifyLink } from '../../discovery/classify-link.js';
import type { Block } from '../../url/block-list.js';
import { getFeedLikelihood } from '../../url/feed-url-patterns.js';
import { parseTypedUrl, stripFragment, stripHostnameDot } from '../../url/parse.js';
import { redactUrl } from '../../url/redact.js';
import { validateUrl } from '../../url/validate.js';
import { getFeedKey, stripWww } from '../../url/variants.js';

/** `feeds` are the feed URLs that a platform derives for this publisher. */
export type BlockTarget = Block & { feeds?: string[] };

const INDEX_PAGE = /(?<=\/)(?:index|default)\.(?:s?html?|php|aspx?|jsp|cfm)$/i;

/** Parses `text` as a domain or URL. Throws a `UsageError` whose message has no credentials or query. */
export function parseTargetUrl(text: string): URL {
  const url = parseTypedUrl(text.trim().replace(/^\*?\./, ''));
  const rejection = url ? validateUrl(url) : 'NotALink';
  if (rejection === 'SecretInLink')
    throw new UsageError('invalid block target: a URL with a password or token is never in the catalog');
  if (!url || (rejection && rejection !== 'FeedlessHost')) {
    const redacted = redactUrl(text, { keepsPath: true });
    throw new UsageError(`invalid block target "${redacted}": expected a domain, a publisher's page or a feed URL`);
  }
  return stripFragment(stripHostnameDot(url));
}

/** Classifies `url` as a site, publisher or feed. A path that is neither a feed nor an account is a path prefix. */
export function getBlockTarget(url: URL, isKnownFeed: boolean): BlockTarget {
  if (!isKnownFeed && !url.search && INDEX_PAGE.test(url.pathname)) return getBlockTarget(new URL('.', url), false);
  const host = stripWww(url.host);
  if (url.pathname === '/' && !url.search) return { kind: url.port ? 'publisher' : 'site', key: host };
  const feed: Block = { kind: 'feed', key: getFeedKey(url.href) };
  if (isKnownFeed) return feed;
  const link = classifyLink(url);
  if (typeof link !== 'string' && link.publisher && !link.isFeedLike && (link.platform || link.homePath !== '/')) {
    const feeds = link.platform?.kind === 'derived' ? link.platform.feeds : undefined;
    return { kind: 'publisher', key: link.publisher, feeds };
  }
  if (url.search || getFeedLikelihood(url) !== 'none') return feed;
  return { kind: 'publisher', key: host + url.pathname.replace(/\/$/, '').toLowerCase() };
}
