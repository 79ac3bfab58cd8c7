import { classifyDomain, hasScheme, isUrlFieldName } from './domains.js';
import { extractLinksFromText } from './text.js';

const KEY_SUFFIX = /\s*:/y;
/** URLs under these keys identify the file's schema or its images. */
const IGNORED_KEY = /^[$@](?:schema|context|type)$|icon|avatar|thumb|image/i;

export function isJsonStart(line: string): boolean {
  return /^\s*(?:\[\s*){0,9}[[{]\s*(?:"|$)/.test(line);
}

function parseString(literal: string): string {
  try {
    return literal.includes('\\') ? JSON.parse(literal) : literal.slice(1, -1);
  } catch {
    return '';
  }
}

/** Yields the terminated strings of `line`. A regular expression would overflow its stack on millions of escapes. */
function* iterateStrings(line: string): Iterable<{ text: string; isKey: boolean }> {
  for (let start = line.indexOf('"'); start >= 0;) {
    let end = start + 1;
    while (end < line.length && line[end] !== '"') end += line[end] === '\\' ? 2 : 1;
    if (end >= line.length) return;
    KEY_SUFFIX.lastIndex = end + 1;
    yield { text: parseString(line.slice(start, end + 1)).trim(), isKey: KEY_SUFFIX.test(line) };
    start = line.indexOf('"', end + 1);
  }
}

/** Returns the URLs in one line of JSON. Only strings are read, so a document may span many lines. */
export function extractLinksFromJson(line: string): string[] {
  const links: string[] = [];
  const otherStrings: string[] = [];
  let key = '';
  for (const { text, isKey } of iterateStrings(line)) {
    if (isKey) key = text;
    if (isKey || IGNORED_KEY.test(key)) continue;
    const isDomain = () => (key === '' || isUrlFieldName(key)) && classifyDomain(text) !== 'none';
    (!/\s/.test(text) && (hasScheme(text) || isDomain()) ? links : otherStrings).push(text);
  }
  if (links.length > 0) return links;
  const isCompleteRecord = /^\s*\{/.test(line);
  return otherStrings.flatMap((text) =>
    extractLinksFromText(text).filter((link) => isCompleteRecord || hasScheme(link)),
  );
}
