import { decodeHTMLStrict } from 'entities/decode';

const NEEDS_CLEANING = /[^ -~\u00a1-\u167f\u2010-\u2027\u3001-\ud7ff]| {2}|^ | $/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const UNPRINTABLE = /[\0-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ufeff\ufffe\uffff\p{Surrogate}]/gu;
const COLLAPSIBLE_WHITESPACE = /[\s\x85]{2,}|[^\S ]|\x85/g;
const INVALID_XML_CHARACTER = /[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
// Several times faster, as it reads UTF-16 units rather than characters.
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it finds
const POSSIBLY_INVALID_XML = /[\0-\x08\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]/;

const INLINE_ELEMENTS = `a abbr acronym b bdi bdo big cite code del dfn em font i ins kbd mark nobr q s samp small span strike
  strong sub sup time tt u var wbr`;
const BLOCK_ELEMENTS = `address article aside audio blockquote body br button caption center dd details div dl dt embed figcaption
  figure footer form h[1-6] head header hr html iframe img input label li link main meta nav noscript object ol p path
  picture pre section source summary svg table tbody td tfoot th thead tr ul video`;
// Word's <o:p> and custom elements such as <my-card>.
const CUSTOM_ELEMENT = '[a-z]{1,20}[:-][a-z][a-z-]{0,40}';
const toAlternation = (names: string) => names.split(/\s+/).join('|');
// Only HTML element names match, which preserves `a < b` and `Vec<T>`.
const TAG = new RegExp(
  `</?(?:${toAlternation(INLINE_ELEMENTS)}|${CUSTOM_ELEMENT}|(${toAlternation(BLOCK_ELEMENTS)}))(?:[\\s/][^<>]*)?>`,
  'gi',
);
const NON_RENDERED_CONTENT = /<!--.*?(?:-->|$)|<(script|style)[\s>].*?(?:<\/\1\s*>|$)/gis;
const UNAMBIGUOUS_MARKUP = /<\/[a-z][a-z\d]*>|<br\s?\/?>|<[a-z]+ [a-z-]+=["']/i;

/** Trims, collapses whitespace, and removes control characters and lone surrogates. */
export function cleanText(text: string): string {
  if (!NEEDS_CLEANING.test(text)) return text;
  return text.replace(UNPRINTABLE, '').replace(COLLAPSIBLE_WHITESPACE, ' ').trim();
}

/** Decodes XML and HTML entities. A bare ampersand or an unknown entity is unchanged. */
export function decodeEntities(text: string): string {
  return text.includes('&') ? decodeHTMLStrict(text) : text;
}

/** Converts a short HTML fragment to one line of text. */
export function htmlToText(html: string): string {
  const text = html.includes('<')
    ? html.replace(NON_RENDERED_CONTENT, '').replace(TAG, (_, block) => (block ? ' ' : ''))
    : html;
  return cleanText(decodeEntities(text));
}

/** Converts `title` to text, treating it as HTML only if it clearly is: "<b>New</b>", but not "The <div> element". */
export function titleToText(title: string): string {
  return UNAMBIGUOUS_MARKUP.test(title) ? htmlToText(title) : cleanText(decodeEntities(title));
}

/** Truncates to at most `maxLength` UTF-16 code units, ellipsis included, at a space if one is near the end. */
export function truncateText(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const space = text.lastIndexOf(' ', maxLength - 1);
  return `${cleanText(text.slice(0, space > maxLength * 0.8 ? space : maxLength - 1))}…`;
}

/** Removes the characters that XML 1.0 does not allow, even escaped. */
export function stripInvalidXml(text: string): string {
  return POSSIBLY_INVALID_XML.test(text) ? text.replace(INVALID_XML_CHARACTER, '') : text;
}

const ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** Escapes `text` for an XML or HTML element or attribute. */
export function escapeXml(text: string): string {
  return stripInvalidXml(text).replace(
    /[&<>"\t\n\r]/g,
    (character) => ESCAPES[character] ?? `&#${character.charCodeAt(0)};`,
  );
}
