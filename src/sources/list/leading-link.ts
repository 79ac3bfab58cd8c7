export const PLAIN_URL = /^https?:\/\/[^\s,;"'<>|]+$/;
const LEADING_MARKERS = /^(?:[\s,;|\u200b]|[-*•]\s|\d+[.)]\s){1,9999}/;
const ENCLOSED_TEXT = /^(?:"([^"]*)"|'(.*?)'(?![^\s,;])|<([^>]*)>|[“„]([^“”]*)[“”]|‘([^’]*)’|\[[^\]]*\]\((\S+)\))/;
const SEPARATOR = /[,;|]/;
// Commas and semicolons also occur in paths and queries, so there they end the URL only before words, a quote, another
// URL or the end of the line, or after the name of a page or feed.
const URL_TERMINATOR =
  /[,;|](?:[",;|]|$|https?:\/\/)|(?<=\/|\.xml|\.rss|\.atom|\.json|\.html|\/feed|\/rss)[,;|](?!\w+=)/i;
/** Trailing counts or ranks. Numbers that continue a list, as in `?cat=1,2` or `@52.5,13.4`, belong to the URL. */
const NUMERIC_COLUMNS = /(?<![=@,;|][-\d.]{1,20})(?:[,;|]\d{1,4}(?:\.\d{1,9})?){1,9}$/;

/** Returns the link at the start of a hand-written list line. The caller validates it. */
export function extractLeadingLink(line: string): string | undefined {
  if (PLAIN_URL.test(line)) return line;
  const text = line.replace(LEADING_MARKERS, '');
  const enclosed = ENCLOSED_TEXT.exec(text)?.slice(1).join('');
  const link = (enclosed ?? getFirstColumn(text)).trim();
  return link && !link.startsWith('#') ? link : undefined;
}

function getFirstColumn(text: string): string {
  const [word = ''] = text.split(/\s/, 1);
  if (!/[./]./.test(word)) return text.split(/[\t,;|]/, 1)[0] as string;
  const hasNoPath = !/[/?]/.test(word.replace('://', '').split(SEPARATOR, 1)[0] as string);
  const isFollowedByWords = /^ [^\s#]/.test(text.slice(word.length));
  const [link = ''] = word.split(hasNoPath || isFollowedByWords ? SEPARATOR : URL_TERMINATOR, 1);
  // If another separator follows, the commas before it are not this row's separator.
  return link === word && text[word.length] !== '\t' ? link.replace(NUMERIC_COLUMNS, '') : link;
}
