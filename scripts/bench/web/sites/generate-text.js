// Synthetic text for generated pages and feeds.
import { getWordByRank } from '../../catalog-data.js';

const VOCABULARY_SIZE = 3000;
const ENDINGS = ['.', '.', '.', '.', '?', ' – café.', '’s.', ' &amp; more.', '&#8230;'];

export const createArray = (count, generate) => Array.from({ length: count }, (_, n) => generate(n));

/** Concatenates the results of `generate` until the text has at least `length` characters. */
export function generateToLength(length, generate) {
  let text = '';
  while (text.length < length) text += generate();
  return text;
}

export function createTextGenerator({ random, between, pick }) {
  const vocabulary = createArray(VOCABULARY_SIZE, getWordByRank);
  const word = () => vocabulary[Math.floor(VOCABULARY_SIZE ** random()) - 1];
  const words = (min, max) => createArray(between(min, max), word).join(' ');
  const slug = () => createArray(between(2, 5), word).join('-');
  const token = () => createArray(2, () => Math.floor(random() * 2 ** 32).toString(36)).join('');
  const sentence = () => `${words(5, 16)}${pick(ENDINGS)}`;
  const inline = (origin) =>
    pick([
      sentence,
      sentence,
      () => `<a href="${origin}/${word()}/${slug()}/">${words(1, 4)}</a>`,
      () => `<em>${words(1, 4)}</em>`,
    ])();
  const paragraph = (origin) => `<p>${createArray(between(1, 5), () => inline(origin)).join(' ')}</p>\n`;
  return { word, words, slug, token, sentence, paragraph };
}
