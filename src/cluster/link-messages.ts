import type { KafkaRecord } from '@platformatic/kafka';
import { asArray, asTrimmedString, getPath } from '../common/untrusted-json.js';
import { type CrawlMode, parseCrawlMode, serializeCrawlMode } from '../crawl/mode.js';
import type { SourceKind } from '../crawl/tasks.js';
import { classifyLink } from '../discovery/classify-link.js';
import type { KafkaMessage } from '../sinks/kafka/sink.js';
import type { RawLink } from '../sources/link.js';
import { LineLinkExtractor } from '../sources/list/line-reader.js';
import { normalizeLink, type SkipCause } from '../url/normalize-link.js';
import { hasImpliedScheme } from '../url/parse.js';

/**
 * Returns a message with the normalized URL as its value and the site as its key, or the cause for skipping the link.
 */
export function encodeLinkMessage(raw: RawLink, source: SourceKind, mode?: CrawlMode): KafkaMessage | SkipCause {
  const { url: text, isAdult, isUncounted, accountBucket, postedAt, advertised } = raw;
  const url = normalizeLink(text);
  if (typeof url === 'string') return url;
  const { href } = url;
  const link = classifyLink(url);
  if (typeof link === 'string') return link;
  // A bare domain or a `feed://` link keeps its form, so that the crawler can fall back to the other scheme.
  const typedForm = hasImpliedScheme(text.trim()) && href.replace(/^https:\/\//, '').replace(/^http:\/\//, 'feed://');
  const headers = {
    ...(source === 'firehose' && { source }),
    ...(mode && { mode: serializeCrawlMode(mode) }),
    ...(isAdult && { adult: String(accountBucket ?? 0) }),
    ...(isUncounted && { uncounted: '1' }),
    ...(accountBucket !== undefined && { voter: String(accountBucket) }),
    ...(postedAt !== undefined && { posted: String(postedAt) }),
    ...(advertised && { archived: serializeArchivedMetadata(raw) }),
  };
  const value = typedForm && hasImpliedScheme(typedForm) ? typedForm : href;
  const isRoundTripSafe = new LineLinkExtractor().read(value).join(' ') === value;
  return { key: link.site, value: isRoundTripSafe ? value : `<${href}>`, headers };
}

/** The header's field names are a wire format: a topic may hold messages of earlier releases. */
function serializeArchivedMetadata({ advertised, blogrolls, isRatedAdult, isNoindex }: RawLink): string {
  const feeds = advertised?.map(({ href, title, isUnsure, isSubfeed }) => ({
    href,
    title,
    isUnsure,
    isNarrow: isSubfeed,
  }));
  return JSON.stringify({ advertised: feeds, blogrolls, isRatedAdult, isNoindex });
}

/** Parses and validates the `archived` header, which is untrusted: any producer can write to the topic. */
function parseArchivedMetadata(json: string): Partial<RawLink> | undefined {
  let metadata: unknown;
  try {
    metadata = JSON.parse(json);
  } catch {
    return undefined;
  }
  const readFlag = (object: unknown, name: string) => getPath(object, name) === true || undefined;
  const advertised = asArray(getPath(metadata, 'advertised'))
    .map((feed) => ({
      href: asTrimmedString(getPath(feed, 'href')),
      title: asTrimmedString(getPath(feed, 'title')) || undefined,
      isUnsure: readFlag(feed, 'isUnsure'),
      isSubfeed: readFlag(feed, 'isNarrow'),
    }))
    .filter(({ href }) => URL.canParse(href));
  const blogrolls = asArray(getPath(metadata, 'blogrolls'))
    .map(asTrimmedString)
    .filter((href) => URL.canParse(href));
  const isNoindex = readFlag(metadata, 'isNoindex');
  if (advertised.length === 0 && !isNoindex) return undefined;
  return {
    advertised,
    blogrolls: blogrolls.length > 0 ? blogrolls : undefined,
    isRatedAdult: readFlag(metadata, 'isRatedAdult'),
    isNoindex,
  };
}

/** A message from another producer needs no key or headers. Each of its lines is parsed like a line of stdin. */
export function decodeLinkMessage({ value, headers }: Pick<KafkaRecord, 'value' | 'headers'>): {
  source: SourceKind;
  links: (RawLink & { mode?: CrawlMode })[];
} {
  const getHeader = (name: string) => headers.find(([other]) => other?.toString() === name)?.[1]?.toString();
  const getNumericHeader = (name: string) =>
    /^\d{1,15}$/.test(getHeader(name) ?? '') ? Number(getHeader(name)) : undefined;
  const archived = getHeader('archived');
  const metadata = {
    isAdult: getNumericHeader('adult') !== undefined || undefined,
    isUncounted: getHeader('uncounted') !== undefined || undefined,
    accountBucket: getNumericHeader('voter') ?? getNumericHeader('adult'),
    postedAt: getNumericHeader('posted'),
    mode: parseCrawlMode(getHeader('mode')),
    ...(archived && parseArchivedMetadata(archived)),
  };
  const reader = new LineLinkExtractor();
  const urls = (value?.toString() ?? '').split(/[\r\n]+/).flatMap((line) => reader.read(line));
  return {
    source: getHeader('source') === 'firehose' ? 'firehose' : 'stdin',
    links: urls.map((url) => ({ url, ...metadata })),
  };
}
