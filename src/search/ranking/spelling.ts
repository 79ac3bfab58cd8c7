import { findIdsByClause } from '../../store/search/lookups.js';
import { getTermsByIds } from '../../store/search/query.js';
import type { SearchContext } from '../../store/search/query-planner.js';
import { restrictToTitle, type SearchTerm } from '../../store/search/term-matching.js';
import type { TermSample } from '../../store/search/term-sample.js';
import type { EmbeddingModel } from '../embedding/model.js';
import { MAX_SEARCH_LENGTH, parseSearch } from '../query-parser.js';
import { foldWord, isUnspacedScript, normalizeText } from '../text/tokenizer.js';

/** The word lengths from which one edit is allowed, and two. A word outside the catalog needs `modelWord`. */
const MIN_LENGTHS = { oneEdit: 4, twoEdits: 8, modelWord: 6 };
const MAX_WORD_LENGTH = 24;
const MAX_CORRECTED_WORD_COUNT = 3;
const MAX_PROBED_FEED_COUNT = 20;
const ALPHABET = 'abcdefghijklmnopqrstuvwxyz';

/**
 * Returns the number of insertions, deletions, substitutions and adjacent transpositions from `first` to `second`, or
 * any number above `maxDistance` if it exceeds that.
 */
function computeEditDistance(first: string, second: string, maxDistance: number): number {
  let start = 0;
  while (start < first.length && first[start] === second[start]) start++;
  if (start === first.length || start === second.length) return Math.abs(first.length - second.length);
  if (maxDistance === 0) return Infinity;
  const skipLetters = (firstCount: number, secondCount: number) =>
    1 + computeEditDistance(first.slice(start + firstCount), second.slice(start + secondCount), maxDistance - 1);
  const isTransposed = first[start] === second[start + 1] && first[start + 1] === second[start];
  return Math.min(skipLetters(1, 1), skipLetters(1, 0), skipLetters(0, 1), isTransposed ? skipLetters(2, 2) : Infinity);
}

/** Returns the words at one edit from `word` that have its first letter, the likeliest typing errors first. */
function listSingleEdits(word: string): string[] {
  const letters = [...new Set(word + ALPHABET)];
  const splits = Array.from(word, (_, index) => [word.slice(0, index + 1), word.slice(index + 1)] as const);
  const edits = [
    splits.map(([head, tail]) => head + tail.charAt(1) + tail.charAt(0) + tail.slice(2)),
    splits.flatMap(([head, tail]) => letters.map((letter) => head + letter + tail)),
    splits.map(([head, tail]) => head + tail.slice(1)),
    splits.flatMap(([head, tail]) => letters.map((letter) => head + letter + tail.slice(1))),
  ];
  return [...new Set(edits.flat())].filter((edit) => edit !== word);
}

/** Returns the most frequent of the sampled words that are closest to `word`. */
function findInSample(sample: TermSample, word: string): { text: string; distance: number } | undefined {
  const maxDistance = word.length < MIN_LENGTHS.twoEdits ? 1 : 2;
  const candidates = sample
    .listTermCounts(word.charAt(0))
    .filter(([text]) => Math.abs(text.length - word.length) <= maxDistance && /^\p{L}+$/u.test(text))
    .map(([text, count]) => ({ text, count, distance: computeEditDistance(word, text, maxDistance) }))
    .filter(({ distance }) => distance <= maxDistance);
  return candidates.toArray().sort((a, b) => a.distance - b.distance || b.count - a.count)[0];
}

/** Returns one of `edits` that a title contains. A large catalog has many names that its sample lacks. */
async function findInTitles(context: SearchContext, edits: readonly string[]): Promise<string | undefined> {
  const clause = restrictToTitle(edits.map((text) => ({ terms: [{ text }] })));
  const feeds = await getTermsByIds(context.db, await findIdsByClause(context, clause, MAX_PROBED_FEED_COUNT));
  return edits.find((edit) => feeds.some(({ about }) => about.includes(` ${edit} `)));
}

async function findCorrection(context: SearchContext, sample: TermSample, word: string, model?: EmbeddingModel) {
  const sampled = findInSample(sample, word);
  if (sampled?.distance === 1) return sampled.text;
  const edits = listSingleEdits(word);
  const isModelWord = (edit: string) => word.length >= MIN_LENGTHS.modelWord && model?.hasNormalizedWord(edit);
  return (await findInTitles(context, edits)) ?? edits.find(isModelWord) ?? sampled?.text;
}

/** Returns `search` with its misspelled words replaced, if it has any: words that no feed has and the model lacks. */
export async function correctSpelling(
  context: SearchContext,
  sample: TermSample,
  search: string,
  model?: EmbeddingModel,
): Promise<string | undefined> {
  const termsByText = new Map<string, SearchTerm>();
  for (const [match, ...otherMatches] of parseSearch(search).wordClauses)
    if (otherMatches.length === 0) for (const term of match?.terms ?? []) termsByText.set(term.text, term);
  let corrected = search;
  let unknownWordCount = 0;
  // Only free-standing words: those in a phrase or a URL stay literal.
  for (const { 0: typed, index } of [...search.matchAll(/(?<=^|\s)\p{L}+(?=[,.!?]?(?:\s|$))/gu)].reverse()) {
    const word = normalizeText(typed);
    const term = termsByText.get(foldWord(word));
    if (!term || word.length < MIN_LENGTHS.oneEdit || word.length > MAX_WORD_LENGTH || isUnspacedScript(word)) continue;
    if (sample.hasTerm(term) || model?.hasWord(word) || model?.hasWord(typed)) continue;
    if ((await findIdsByClause(context, [{ terms: [term] }], 1)).length > 0) continue;
    if (++unknownWordCount > MAX_CORRECTED_WORD_COUNT) return undefined;
    const replacement = await findCorrection(context, sample, term.text, model);
    if (replacement) corrected = corrected.slice(0, index) + replacement + corrected.slice(index + typed.length);
  }
  return corrected === search || corrected.length > MAX_SEARCH_LENGTH ? undefined : corrected;
}
