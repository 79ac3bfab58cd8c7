import { resolveReference } from '../../url/resolve.js';
import { decodeText, toUtf8 } from '../decode.js';
import type { Feed, FeedFormat, ParseOptions, ParseResult } from '../model.js';
import { parseJsonFeed } from './json-feed.js';
import { BadFeedError } from './limits.js';
import { findRootElement, type RootElement, toAsciiCompatible } from './root-element.js';
import { parseXmlFeed } from './xml-feed.js';

const FORMAT_BY_ROOT = new Map<string, FeedFormat>([
  ['rss', 'rss'],
  ['rdf', 'rdf'],
  ['feed', 'atom'],
  ['{', 'json'],
]);

/** Whether a document that starts with `head` may be a feed. Takes microseconds. */
export function looksLikeFeed(head: Uint8Array): boolean {
  return FORMAT_BY_ROOT.has(findRootElement(toAsciiCompatible(head))?.name ?? '');
}

/**
 * Parses RSS, Atom or JSON Feed leniently, in any encoding. The format is detected from `bytes`, not the content type.
 */
export function parseFeed(bytes: Uint8Array, options: ParseOptions = {}): ParseResult {
  const document = toAsciiCompatible(bytes);
  const root = findRootElement(document);
  const format = root && FORMAT_BY_ROOT.get(root.name);
  try {
    const feed = format && parseFormat(document, root, format, options);
    if (feed) return { kind: 'feed', feed };
    return { kind: 'failed', cause: 'NotAFeed', reason: `${describeDocument(root, bytes)}, not a feed` };
  } catch (error) {
    if (error instanceof BadFeedError) return { kind: 'failed', cause: 'BadFeed', reason: error.message };
    throw error;
  }
}

function parseFormat(document: Buffer, root: RootElement, format: FeedFormat, options: ParseOptions): Feed | undefined {
  const base = resolveReference(options.url, undefined);
  if (format === 'json') return parseJsonFeed(decodeText(document.subarray(root.start), options.contentType), base);
  const utf8 = toUtf8(document.subarray(root.prologStart), root.start - root.prologStart, options.contentType);
  return parseXmlFeed(utf8.subarray(findRootElement(utf8)?.start), format, options, base);
}

function describeDocument(root: RootElement | undefined, bytes: Uint8Array): string {
  if (!root) return bytes.length === 0 ? 'an empty document' : 'a document of another kind';
  if (root.name === '{') return 'JSON';
  return root.name === 'html' ? 'an HTML page' : `a document that starts with <${root.name}>`;
}
