import type { FeedMetadata } from './model.js';
import { cleanText, truncateText } from './text.js';

const MAX_TEXT_LENGTH = 512;
const TEXT_FIELDS = ['generator', 'author', 'rights', 'podcast_guid', 'format_version'] as const;
const URL_FIELDS = ['image_url', 'hub_url'] as const;

// Also matches the usual obfuscation, `jo [at] example [dot] com`.
const AT_SIGN = String.raw`(?:[@＠]|%40| ?[[({]at[\])}] ?)`;
const DOT = String.raw`(?:\.| ?[[({]dot[\])}] ?)`;
const LOCAL_CHARACTER = String.raw`[\p{L}\p{N}_.+'%-]`;
const HAS_AT_SIGN = new RegExp(AT_SIGN, 'i');
const EMAIL_ADDRESS = new RegExp(
  String.raw`(?:mailto:)?(?<!${LOCAL_CHARACTER})${LOCAL_CHARACTER}+${AT_SIGN}(?:[\p{L}\p{N}-]{1,63}${DOT}){1,8}\p{L}[\p{L}\p{N}-]+`,
  'giu',
);
/** `logo@2x.png` has the syntax of an email address. */
const IMAGE_EXTENSION = /\.(?:png|jpe?g|gif|webp|avif|svg|ico)$/i;

function stripEmailAddresses(text: string): string {
  if (!HAS_AT_SIGN.test(text)) return text;
  const rest = text.replace(EMAIL_ADDRESS, '');
  if (rest === text) return text;
  return cleanText(rest.replace(/<\s*>|\(\s*\)|\[\s*\]/g, '')).replace(/^\(([^()]*)\)$/, '$1');
}

function containsEmailAddress(href: string): boolean {
  return HAS_AT_SIGN.test(href) && (href.match(EMAIL_ADDRESS) ?? []).some((match) => !IMAGE_EXTENSION.test(match));
}

/** Removes the email addresses from `metadata` and truncates its text, in place. */
export function sanitizeMetadata(metadata: FeedMetadata): FeedMetadata {
  for (const field of TEXT_FIELDS) {
    const text = metadata[field];
    if (text === null) continue;
    // The margin is longer than any address, so the first cut leaves no part of one in the result.
    const start = cleanText(text.slice(0, 2 * MAX_TEXT_LENGTH));
    metadata[field] = truncateText(stripEmailAddresses(start), MAX_TEXT_LENGTH) || null;
  }
  for (const field of URL_FIELDS) if (containsEmailAddress(metadata[field] ?? '')) metadata[field] = null;
  return metadata;
}
