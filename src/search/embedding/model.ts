// A static embedding model (Model2Vec): a text's vector is the sum of its tokens' rows in one matrix.
import { createHash } from 'node:crypto';
import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { Tokenizer } from '@huggingface/tokenizers';
import { FountainError, getErrorMessage } from '../../common/errors.js';
import { DIMENSION_COUNT } from '../../store/search/vector-block.js';
import { isUnspacedScript } from '../text/tokenizer.js';
import { addScaled, computeDotProduct, sumVectors, toUnitVector } from './vector-math.js';

export const MODEL_FILES = { tokenizer: 'tokenizer.json', weights: 'model.safetensors' };

/** Rows are read on demand, so that even a 500 MB matrix takes 8 MiB in each thread. */
const CACHED_ROW_COUNT = 8192;
const MAX_CACHED_WORD_COUNT = 200_000;
const MAX_WORD_LENGTH = 100;
/** The safetensors header and the first rows, which identify a model. */
const HEAD_BYTES = 256 * 1024;
/** A word whose tokens are shorter than this on average is a random string to the model. */
const MIN_TOKEN_LENGTH = 3;
const CAMEL_CASE_BOUNDARY = /(?<=\p{Ll}{2})(?=\p{Lu}\p{Ll})/gu;
/** Feeds on any topic use these words, so their direction is removed from a feed's vector. */
const BOILERPLATE_WORDS = 'news blog feed rss latest podcast posts articles com the and updates daily'.split(' ');

type Matrix = { descriptor: number; offset: number; rowCount: number; columnCount: number; isHalfPrecision: boolean };

function readMatrixHeader(descriptor: number, head: Buffer): Matrix {
  const dataOffset = 8 + head.readUInt32LE(0);
  const { embeddings, __metadata__, ...otherTensors } = JSON.parse(head.toString('utf8', 8, dataOffset));
  if (!['F32', 'F16'].includes(embeddings?.dtype) || embeddings.shape.length !== 2 || Object.keys(otherTensors)[0])
    throw new Error(`expected a Model2Vec model, whose only tensor is "embeddings" in F32 or F16`);
  const [rowCount, columnCount] = embeddings.shape;
  const [start, end] = embeddings.data_offsets;
  if (fstatSync(descriptor).size < dataOffset + end) throw new Error(`${MODEL_FILES.weights} is truncated`);
  return { descriptor, offset: dataOffset + start, rowCount, columnCount, isHalfPrecision: embeddings.dtype === 'F16' };
}

export class EmbeddingModel {
  /** Differs between models, but not between copies of one. */
  readonly id: string;
  readonly #tokenizer: Tokenizer;
  readonly #matrix: Matrix;
  readonly #unknownTokenId: number | undefined;
  readonly #tokenIdsByWord = new Map<string, number[]>();
  /** A direct-mapped cache. */
  readonly #rows: ({ tokenId: number; values: Float32Array } | undefined)[] = new Array(CACHED_ROW_COUNT);
  readonly #boilerplateVector: Float32Array;

  constructor(id: string, tokenizer: Tokenizer, matrix: Matrix) {
    this.id = id;
    this.#tokenizer = tokenizer;
    this.#matrix = matrix;
    this.#unknownTokenId = tokenizer.model?.unk_token_id;
    this.#boilerplateVector = toUnitVector(this.embedWords(BOILERPLATE_WORDS));
  }

  /** Returns the sum of the vectors of `words`. */
  embedWords(words: readonly string[]): Float32Array {
    const rows: Float32Array[] = [];
    for (const word of words) for (const tokenId of this.#getTokenIds(word)) rows.push(this.#getRow(tokenId));
    return sumVectors(rows, DIMENSION_COUNT);
  }

  removeBoilerplate(vector: Float32Array): Float32Array {
    return addScaled(vector, this.#boilerplateVector, -computeDotProduct(vector, this.#boilerplateVector));
  }

  /** Whether `word` is one token of the model's vocabulary. */
  hasWord(word: string): boolean {
    return this.#getTokenIds(word).length === 1;
  }

  /** Like `hasWord` for a normalized word, but rejects most other strings without the cost of tokenizing them. */
  hasNormalizedWord(word: string): boolean {
    const isToken = (text: string) => this.#tokenizer.token_to_id(text) !== undefined;
    // A SentencePiece vocabulary marks the start of a word with U+2581.
    return (isToken(word) || isToken(`\u2581${word}`)) && this.hasWord(word);
  }

  /** Whether `word` is a token or a compound of long ones, so that its vector has a meaning. */
  isMeaningful(word: string): boolean {
    const tokenCount = this.#getTokenIds(word).length;
    return (
      tokenCount > 0 && (tokenCount === 1 || isUnspacedScript(word) || word.length >= tokenCount * MIN_TOKEN_LENGTH)
    );
  }

  #getTokenIds(word: string): number[] {
    if (this.#tokenIdsByWord.size >= MAX_CACHED_WORD_COUNT) this.#tokenIdsByWord.clear();
    return this.#tokenIdsByWord.getOrInsertComputed(word, () => {
      const tokenIds = this.#tokenize(word);
      // The tokens of a name such as `TennisWorld` are word fragments, unless it is split first.
      const splitWord = tokenIds.length > 1 ? word.replace(CAMEL_CASE_BOUNDARY, ' ') : word;
      // `filter` leaves spare capacity, which would triple the cache's memory.
      return (splitWord === word ? tokenIds : this.#tokenize(splitWord)).slice();
    });
  }

  #tokenize(text: string): number[] {
    const { ids } = this.#tokenizer.encode(text.slice(0, MAX_WORD_LENGTH), { add_special_tokens: false });
    return ids.filter((tokenId) => tokenId !== this.#unknownTokenId && tokenId < this.#matrix.rowCount);
  }

  /** Model2Vec orders the columns by variance, so those beyond `DIMENSION_COUNT` matter least. */
  #getRow(tokenId: number): Float32Array {
    const cached = this.#rows[tokenId % CACHED_ROW_COUNT];
    if (cached?.tokenId === tokenId) return cached.values;
    const { descriptor, offset, columnCount, isHalfPrecision } = this.#matrix;
    const values = new Float32Array(DIMENSION_COUNT);
    const stored = isHalfPrecision ? new Float16Array(DIMENSION_COUNT) : values;
    const rowBytes = columnCount * stored.BYTES_PER_ELEMENT;
    readSync(descriptor, stored, 0, Math.min(rowBytes, stored.byteLength), offset + tokenId * rowBytes);
    if (isHalfPrecision) values.set(stored);
    this.#rows[tokenId % CACHED_ROW_COUNT] = { tokenId, values };
    return values;
  }
}

function readModel(directory: string): EmbeddingModel {
  const descriptor = openSync(join(directory, MODEL_FILES.weights), 'r');
  try {
    const head = Buffer.alloc(HEAD_BYTES);
    readSync(descriptor, head, 0, HEAD_BYTES, 0);
    const matrix = readMatrixHeader(descriptor, head);
    const library: typeof import('@huggingface/tokenizers') = createRequire(import.meta.url)('@huggingface/tokenizers');
    const tokenizer = new library.Tokenizer(
      JSON.parse(readFileSync(join(directory, MODEL_FILES.tokenizer), 'utf8')),
      {},
    );
    return new EmbeddingModel(createHash('sha256').update(head).digest('hex'), tokenizer, matrix);
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}

const modelsByDirectory = new Map<string, EmbeddingModel>();

/** Loads the model in `directory`, once per thread. */
export function loadModel(directory: string): EmbeddingModel {
  try {
    return modelsByDirectory.getOrInsertComputed(directory, readModel);
  } catch (error) {
    throw new FountainError(`cannot load the model in ${directory}: ${getErrorMessage(error)}`, { cause: error });
  }
}
