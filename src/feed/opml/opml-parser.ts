import { FountainError } from '../../common/errors.js';
import { decodeText } from '../decode.js';
import { findRootElement, toAsciiCompatible } from '../parse/root-element.js';
import { cleanText, decodeEntities } from '../text.js';

export type Outline = {
  /** Keyed by lower-case name (`xmlurl`). Entities are decoded; values are otherwise unchanged. */
  attributes: Record<string, string>;
  /** The names of the ancestor outlines, outermost first. */
  folders: readonly string[];
  line: number;
};

/** An outline that lists a feed. `href` is not validated. */
export type ListedFeed = Outline & { href: string };

/** Offsets of an outline in the document. `urlRange` includes the quotes. Only a leaf has an `elementEnd`. */
export type OutlineSpan = { start: number; elementEnd?: number; urlRange?: { start: number; end: number } };

const MAX_DEPTH = 100;
const TOKEN = /<!--.*?(?:-->|$)|<!\[CDATA\[.*?(?:\]\]>|$)|<(\/?outline|\/body|\/opml|body\s*\/)(?=[\s/>])/gis;
const ATTRIBUTE = /\s*([a-z_][\w:.-]*)(?:\s*=\s*(?:(["'])|([^\s"'<>]+?(?=\s|\/?>))))?/iy;
const TAG_END = /\s*(\/?)>/y;
const OUTLINE_END = /\s*<\/outline\s*>/iy;

// Exports often leave quotes and HTML tags unescaped in a value, so a quote ends it only before valid markup.
const LAST_IN_TAG = String.raw`\s*/?>[^<>"']{0,200}(?:<(?:/?outline|/body|/opml|!--)|$)`;
const AFTER_CLEAN_VALUE = new RegExp(String.raw`\s*[\w:.-]{1,64}\s*=|${LAST_IN_TAG}|\s*/?>\s*<`, 'iy');
const AFTER_MALFORMED_VALUE = new RegExp(
  String.raw`\s+(?:text|title|description|type|xmlUrl|htmlUrl|url|language|version|category|pattern|interval)\s*=|${LAST_IN_TAG}`,
  'iy',
);
const SWALLOWED_MARKUP = /<\/?outline[\s>]|\s(?:xmlUrl|htmlUrl|url|pattern|interval)\s*=\s*["']/i;

export function looksLikeOpml(bytes: Uint8Array): boolean {
  return findRootElement(toAsciiCompatible(bytes))?.name === 'opml';
}

/** Returns every outline, folders included, in document order. Throws if `bytes` is not OPML or is malformed. */
export function parseOpml(bytes: Uint8Array): Outline[] {
  return [...iterateOutlines(bytes)];
}

/** Returns the outline's feed URL, if it has one. */
export function getFeedUrl({ attributes: { xmlurl, url, type = '' } }: Outline): string | undefined {
  return xmlurl?.trim() || (/^(?:rss|atom)$/i.test(type) && url) || undefined;
}

/** Yields the feeds of an OPML file lazily, so a syntax error is thrown only when it is reached. */
export function* iterateListedFeeds(bytes: Uint8Array): Generator<ListedFeed> {
  for (const outline of iterateOutlinesWithFolders(bytes)) {
    const href = getFeedUrl(outline);
    if (href) yield { ...outline, href };
  }
}

/** The first path in a `category` attribute, as in "/Science/Space,/News". */
function getCategoryPath({ attributes: { category = '' } }: Outline): string[] {
  const first = category.split(',').find((path) => path.replaceAll('/', '').trim()) ?? '';
  return first.split('/', MAX_DEPTH).map(cleanText).filter(Boolean);
}

function isNamedAsItsFolder({ attributes: { text = '', title = '', category }, folders }: Outline): boolean {
  const folder = folders.at(-1);
  if (folder !== cleanText(text) && folder !== cleanText(title)) return false;
  // Joining long folder names for every feed would take quadratic time.
  const pathLength = folders.reduce((length, name) => length + name.length + 1, 0);
  return category?.length !== pathLength || category !== `/${folders.join('/')}`;
}

/**
 * Yields every outline with its user-defined folders. Thunderbird wraps each feed in a folder of the same name, which
 * is dropped. A flat export has the folders in `category`.
 */
export function* iterateOutlinesWithFolders(bytes: Uint8Array): Generator<Outline> {
  const withFolders = (outline: Outline, folders = outline.folders) => {
    return { ...outline, folders: folders.length > 0 ? folders : getCategoryPath(outline) };
  };
  /** The first outline of a folder with the same name. The next outline shows whether it is the only one. */
  let wrapperCandidate: Outline | undefined;
  let previousDepth = 0;
  try {
    for (const outline of iterateOutlines(bytes)) {
      const depth = outline.folders.length;
      const previousCandidate = wrapperCandidate;
      wrapperCandidate = undefined;
      if (previousCandidate)
        yield withFolders(
          previousCandidate,
          depth < previousDepth ? previousCandidate.folders.slice(0, -1) : previousCandidate.folders,
        );
      if (depth > previousDepth && getFeedUrl(outline) && isNamedAsItsFolder(outline)) wrapperCandidate = outline;
      else yield withFolders(outline);
      previousDepth = depth;
    }
  } finally {
    if (wrapperCandidate) yield withFolders(wrapperCandidate, wrapperCandidate.folders.slice(0, -1));
  }
}

/** Like `parseOpml`, but lazy, so a syntax error is thrown only when it is reached. */
export function* iterateOutlines(bytes: Uint8Array): Generator<Outline> {
  if (bytes.length === 0) throw new FountainError('not an OPML file: it is empty');
  if (!looksLikeOpml(bytes)) throw new FountainError('not an OPML file: it does not start with <opml>');
  for (const { outline } of scanOutlines(decodeText(bytes))) yield outline;
}

/** Yields each outline of the document `text` with its offsets. */
export function* scanOutlines(text: string): Generator<{ outline: Outline; span: OutlineSpan }> {
  const getLineNumber = createLineCounter(text);
  const openOutlines: { path: readonly string[]; line: number }[] = [];
  const tokens = new RegExp(TOKEN);
  for (let token = tokens.exec(text); token; token = tokens.exec(text)) {
    const name = token[1]?.toLowerCase();
    if (!name) continue;
    const line = getLineNumber(token.index);
    if (name === 'outline') {
      const { attributes, end, isEmpty, urlRange } = readOutlineTag(text, tokens.lastIndex, line);
      tokens.lastIndex = end;
      const folders = openOutlines.at(-1)?.path ?? [];
      const elementEnd = isEmpty ? end : matchAt(OUTLINE_END, text, end) ? OUTLINE_END.lastIndex : undefined;
      yield { outline: { attributes, folders, line }, span: { start: token.index, elementEnd, urlRange } };
      if (isEmpty) continue;
      const folder = cleanText(attributes.text || attributes.title || '');
      openOutlines.push({ path: folder ? [...folders, folder] : folders, line });
      if (openOutlines.length > MAX_DEPTH)
        throw createSyntaxError(line, `outlines are nested more than ${MAX_DEPTH} deep`);
    } else if (name === '/outline') openOutlines.pop();
    else {
      const unclosed = openOutlines.at(-1);
      if (unclosed) throw createSyntaxError(unclosed.line, 'this <outline> is never closed');
      if (name === '/opml') return;
    }
  }
  throw createSyntaxError(getLineNumber(text.length), 'the file is truncated before </opml>');
}

function readOutlineTag(text: string, start: number, line: number) {
  const attributes: Record<string, string> = {};
  const urlRanges: Record<string, OutlineSpan['urlRange']> = {};
  for (let index = start; ;) {
    const tagEnd = matchAt(TAG_END, text, index);
    if (tagEnd) {
      const urlRange = attributes.xmlurl?.trim() ? urlRanges.xmlurl : urlRanges.url;
      return { attributes, end: TAG_END.lastIndex, isEmpty: tagEnd[1] === '/', urlRange };
    }
    const [, name, quote, unquoted = ''] = matchAt(ATTRIBUTE, text, index) ?? [];
    if (!name) throw createSyntaxError(line, 'this <outline> is truncated or malformed');
    index = ATTRIBUTE.lastIndex;
    const valueStart = index - (quote ?? unquoted).length;
    let value = unquoted;
    if (quote) {
      const end = findClosingQuote(text, index, quote);
      value = text.slice(index, end);
      const isUnterminated = value.includes(quote) && SWALLOWED_MARKUP.test(value);
      if (end < 0 || isUnterminated)
        throw createSyntaxError(line, `the value of ${name} is truncated or lacks its closing quote`);
      index = end + 1;
    }
    const key = name.toLowerCase();
    if (key === 'xmlurl' || key === 'url') urlRanges[key] ??= { start: valueStart, end: index };
    attributes[key] ??= decodeEntities(value.includes('\r') ? value.replace(/\r\n?/g, '\n') : value);
  }
}

function findClosingQuote(text: string, start: number, quote: string): number {
  let followingPattern = AFTER_CLEAN_VALUE;
  let index = text.indexOf(quote, start);
  while (index >= 0 && !matchAt(followingPattern, text, index + 1)) {
    followingPattern = AFTER_MALFORMED_VALUE;
    index = text.indexOf(quote, index + 1);
  }
  return index;
}

function matchAt(stickyPattern: RegExp, text: string, index: number): RegExpExecArray | null {
  stickyPattern.lastIndex = index;
  return stickyPattern.exec(text);
}

/** Returns a function that maps an offset in `text` to its line number. Offsets must not decrease. */
function createLineCounter(text: string): (position: number) => number {
  const lineBreak = text.includes('\n') ? '\n' : '\r';
  let line = 1;
  let next = text.indexOf(lineBreak);
  return (position) => {
    for (; next >= 0 && next < position; next = text.indexOf(lineBreak, next + 1)) line++;
    return line;
  };
}

function createSyntaxError(line: number, reason: string): FountainError {
  return new FountainError(`malformed OPML at line ${line}: ${reason}`);
}
