import { createHash } from 'node:crypto';
import type { OutputFormat } from '../feed/generate/generate-feed.js';
import { truncateGraphemes } from './title-template.js';

export const EXTENSIONS: Record<OutputFormat, string> = { rss: 'xml', atom: 'atom', json: 'json' };

const MAX_NAME_BYTES = 200;
const UNSAFE_CHARACTERS = /[/\\:*?"<>|\p{Cc}\p{Bidi_Control}]+/gu;
const WINDOWS_DEVICE = /^(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)/i;

function sanitizeStem(category: string): string {
  const stem = category
    .replace(UNSAFE_CHARACTERS, '-')
    .replace(/^[-. ]+/, '')
    .replace(WINDOWS_DEVICE, '$&_');
  return Buffer.byteLength(stem) > MAX_NAME_BYTES
    ? truncateGraphemes(stem, MAX_NAME_BYTES, (text) => Buffer.byteLength(text))
    : stem;
}

/**
 * Maps each category to its file name without extension. A sanitized name ends in a hash of the category, so names are
 * unique even on a case-insensitive file system.
 */
export function assignFileStems(categories: Iterable<string>): Map<string, string> {
  const stems = new Map<string, string>();
  const usedStems = new Set<string>();
  for (const category of new Set(categories)) {
    const hash = createHash('sha256').update(category).digest('hex').slice(0, 8);
    let stem = sanitizeStem(category);
    if (stem !== category) stem = `${stem || 'category'}-${hash}`;
    while (usedStems.has(stem.toLowerCase())) stem += `-${hash}`;
    usedStems.add(stem.toLowerCase());
    stems.set(category, stem);
  }
  return stems;
}
