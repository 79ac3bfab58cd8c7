import { LinkifyIt } from 'linkify-it';
import { classifyDomain, hasScheme } from './domains.js';

/** No accepted link is this long, and linkify-it is slow on very long words. */
const MAX_WORD_LENGTH = 8192;
const MARKDOWN_LABEL = /\[[^[\]]{0,999}\]\(|\]\(/g;
const EMPHASIS = /^([_~]{1,3})(.+)\1[.,;:!?]?$/;
/** A missing space after a full stop, as in "done.It works". */
const RUN_ON_SENTENCE = /^[^/]*[a-z]\.[A-Z][a-z]*$/;

// Any TLD is accepted here; `classifyDomain` validates it.
const linkify = new LinkifyIt({ fuzzyLink: true, urlAuth: true, tlds: ['[a-zа-я]{2,24}'] });

function extractLinksFromWord(word: string): string[] {
  const links = (linkify.match(word) ?? []).flatMap(({ schema, raw }) => {
    const isDomain = schema === '' && classifyDomain(raw) === 'domain' && !RUN_ON_SENTENCE.test(raw);
    return isDomain || hasScheme(raw) ? raw : [];
  });
  // Browsers accept some hosts that linkify-it does not, such as those with an underscore.
  return links.length > 0 ? links : (word.match(/\bhttps?:\/\/[^"<>]*[^"<>.,;:!?')\]]/i) ?? []);
}

/** Returns the links in plain text or Markdown, excluding Markdown link labels and file names. */
export function extractLinksFromText(text: string): string[] {
  return text
    .replace(MARKDOWN_LABEL, ' (')
    .split(/[\s`“”„«»]+|\*\*|\*(?=[\s.,]|$)|[,;|](?=https?:\/\/)/)
    .filter((word) => word.length <= MAX_WORD_LENGTH && /\.[^.]|:\/\//.test(word))
    .flatMap((word) => extractLinksFromWord(word.replace(EMPHASIS, '$2')));
}
