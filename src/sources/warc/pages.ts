import { asArray, asTrimmedString, getPath } from '../../common/untrusted-json.js';
import { ResponseBody } from '../../http/response-body.js';
import { type HeaderFields, parseHeaderFields, readHeaderBlock, type WarcRecord } from './record-reader.js';

/** A `<link>` or `<meta>` tag's attributes. */
export type TagAttributes = Map<string, string>;

/** A successfully fetched page or feed: its full body from a WARC, or the summary of its tags from a WAT. */
export type ArchivedPage = { url: string; headers: HeaderFields } & (
  | { kind: 'full'; body: Buffer }
  | { kind: 'summary'; base?: string; links: TagAttributes[]; metas: TagAttributes[] }
);

const WARC_TYPE = /\nwarc-type:[ \t]*(\w+)/i;
const TARGET_URI = /\nwarc-target-uri:(.*)/i;
const CONTENT_TYPE = /\ncontent-type:(.*)/i;
const MEDIA_TYPE = /^\s*(?:image|audio|video|font)\/|pdf|zip|css|script/i;
const CHUNK_SIZE = /^(?:\r?\n)?([\da-f]{1,8})[ \t]*(?:;[^\n]*)?\r?\n/i;
const RESPONSE_METADATA = 'HTTP-Response-Metadata';

/** wget wraps the URI in angle brackets. */
function parseTargetUri(target: unknown): string | undefined {
  return /^<?(https?:\/\/[^>]+)/i.exec(asTrimmedString(target))?.[1];
}

/**
 * Some archives keep `Transfer-Encoding: chunked` but store the decoded body, so a body without chunks is returned
 * unchanged.
 */
function decodeChunked(body: Buffer): Buffer {
  const chunks: Buffer[] = [];
  for (let offset = 0; ;) {
    const [line, hex = '0'] = CHUNK_SIZE.exec(body.toString('latin1', offset, offset + 100)) ?? [];
    if (!line && offset === 0) return body;
    const size = Number.parseInt(hex, 16);
    if (!line || size === 0) return Buffer.concat(chunks);
    offset += line.length + size;
    chunks.push(body.subarray(offset - size, offset));
  }
}

function decodeBody(storedBody: Buffer, headers: HeaderFields): Buffer {
  const dechunked = /chunked/i.test(headers['transfer-encoding'] ?? '') ? decodeChunked(storedBody) : storedBody;
  if (!headers['content-encoding']) return dechunked;
  const body = new ResponseBody('link', 200, headers['content-encoding']);
  body.append(dechunked);
  const decoded = body.finish();
  return Buffer.isBuffer(decoded) ? decoded : dechunked;
}

function createFullPage(url: string, headers: HeaderFields, storedBody: Buffer): ArchivedPage | undefined {
  if (MEDIA_TYPE.test(headers['content-type'] ?? '')) return undefined;
  return { kind: 'full', url, headers, body: decodeBody(storedBody, headers) };
}

/** A WAT names a tag's `href` `url`, and preserves the letter case of attribute names. */
function parseWatAttributes(object: unknown): TagAttributes {
  const entries = typeof object === 'object' && object ? Object.entries(object) : [];
  return new Map(
    entries.map(([name, value]) => [
      name === 'url' ? 'href' : name.toLowerCase(),
      [value].flat().map(asTrimmedString).join(', '),
    ]),
  );
}

function parseWatSummary(block: Buffer): ArchivedPage | 'corrupt' | undefined {
  if (!block.includes(RESPONSE_METADATA)) return undefined;
  let envelope: unknown;
  try {
    envelope = JSON.parse(block.toString()).Envelope;
  } catch {
    return 'corrupt';
  }
  const response = getPath(envelope, 'Payload-Metadata', RESPONSE_METADATA);
  const url = parseTargetUri(getPath(envelope, 'WARC-Header-Metadata', 'WARC-Target-URI'));
  const status = getPath(response, 'Response-Message', 'Status');
  if (!url || !/^2\d\d$/.test(typeof status === 'number' ? String(status) : asTrimmedString(status))) return undefined;
  const head = getPath(response, 'HTML-Metadata', 'Head');
  const bodyLinks = asArray(getPath(response, 'HTML-Metadata', 'Links')).filter(
    (link) => getPath(link, 'path') === 'LINK@/href',
  );
  return {
    kind: 'summary',
    url,
    headers: Object.fromEntries(parseWatAttributes(getPath(response, 'Headers'))),
    base: asTrimmedString(getPath(head, 'Base')) || undefined,
    links: [...asArray(getPath(head, 'Link')), ...bodyLinks].map(parseWatAttributes),
    metas: asArray(getPath(head, 'Metas')).map(parseWatAttributes),
  };
}

/** Returns the page in a record, or undefined for requests, redirects, errors and media. */
export function parseArchivedPage({ head, block }: WarcRecord): ArchivedPage | 'corrupt' | undefined {
  const type = WARC_TYPE.exec(head)?.[1]?.toLowerCase();
  if (type === 'metadata') return /json/i.test(CONTENT_TYPE.exec(head)?.[1] ?? '') ? parseWatSummary(block) : undefined;
  const url = type === 'response' || type === 'resource' ? parseTargetUri(TARGET_URI.exec(head)?.[1]) : undefined;
  if (!url) return undefined;
  if (type === 'resource') return createFullPage(url, { 'content-type': CONTENT_TYPE.exec(head)?.[1] }, block);
  const status = /^HTTP\/[\d.]+ +(\d{3})/i.exec(block.toString('latin1', 0, 20))?.[1];
  if (!status) return 'corrupt';
  const response = status.startsWith('2') ? readHeaderBlock(block) : undefined;
  return response && createFullPage(url, parseHeaderFields(response.text), block.subarray(response.end));
}
