// Estimates whether a feed carries complete articles, at a cost that does not grow with the feed's size.
import { htmlToText } from '../text.js';

/** `length` is that of the undecoded source. `decode` returns the HTML. */
export type ItemBody = { kind: keyof typeof MIN_TEXT_BYTES; length: number; decode(): string };

export const FULL_TEXT_SAMPLE_SIZE = 3;
/** Generated excerpts have up to about 400 characters. A summary field needs more, since it is meant for excerpts. */
const MIN_TEXT_BYTES = { content: 500, summary: 1000 };
/** A longer body counts as complete without being decoded. */
const MAX_DECODED_LENGTH = 8192;

function isFullText({ kind, length, decode }: ItemBody): boolean {
  return length > MAX_DECODED_LENGTH || Buffer.byteLength(htmlToText(decode())) >= MIN_TEXT_BYTES[kind];
}

/** Whether most of the items, each given as its bodies, have a complete one. Undefined if there are no items. */
export function detectFullText(bodiesByItem: readonly ItemBody[][]): boolean | undefined {
  if (bodiesByItem.length === 0) return undefined;
  // Stops as soon as the remaining items cannot change the result.
  let margin = 0;
  for (const [index, bodies] of bodiesByItem.entries()) {
    if (Math.abs(margin) > bodiesByItem.length - index) break;
    margin += bodies.some(isFullText) ? 1 : -1;
  }
  return margin > 0;
}
