import { htmlToText } from '../../feed/text.js';
import type { Attributes, HtmlPage } from './html-scanner.js';

/** The offset of an anchor's `<`, and its markup as Latin-1 up to the next `<a>` or `</a>`. */
export type AnchorMarkup = { start: number; markup: string };
export type Anchor = { start: number; tagEnd: number; attributes: Attributes; content: string; text: string };

/** Allows for an inline SVG icon before the label. */
const MAX_CONTENT_LENGTH = 4000;
const MAX_NESTED_TAG_COUNT = 20;
/** Bounds the memory for a hostile page. */
const MAX_ANCHOR_COUNT = 50_000;

/** Returns the anchors of `page` without tokenizing it, so some may be inside comments or scripts. */
export function listAnchors(page: HtmlPage): AnchorMarkup[] {
  const markup = page.getMarkup();
  const anchors: AnchorMarkup[] = [];
  let start = -1;
  // Searching a string for one character is several times faster than searching the bytes, or than a pattern.
  for (
    let offset = markup.indexOf('<');
    offset >= 0 && anchors.length < MAX_ANCHOR_COUNT;
    offset = markup.indexOf('<', offset + 1)
  ) {
    const isClosing = markup[offset + 1] === '/';
    if (!page.isTag(offset, isClosing ? '/a' : 'a')) continue;
    if (start >= 0) anchors.push({ start, markup: markup.slice(start, offset) });
    start = isClosing ? -1 : offset;
  }
  if (start >= 0) anchors.push({ start, markup: markup.slice(start, start + MAX_CONTENT_LENGTH) });
  return anchors;
}

/** Parses an anchor. The content of an unclosed one ends after `MAX_NESTED_TAG_COUNT` tags. */
export function parseAnchor(page: HtmlPage, { start, markup }: AnchorMarkup): Anchor {
  const tagEnd = page.findTagEnd(start);
  const maxEnd = Math.min(start + markup.length, tagEnd + MAX_CONTENT_LENGTH);
  let end = page.findNextBracket(tagEnd);
  for (let tagCount = 0; tagCount < MAX_NESTED_TAG_COUNT && end < maxEnd; tagCount++)
    end = page.findNextBracket(end + 1);
  const content = page.decodeRange(tagEnd, Math.max(Math.min(end, maxEnd), tagEnd));
  const text = htmlToText(content.replace(/<[^<>]*>/g, ' '));
  return { start, tagEnd, attributes: page.parseAttributes(start, tagEnd), content, text };
}
