// Approximate nearest neighbors: a scan of every feed's sign bits by Hamming distance, at 40 bytes per feed.
import { setImmediate } from 'node:timers/promises';
import type { Db, Engine } from '../../store/engine.js';
import { type VectorBlock, WORDS_PER_DIMENSION } from '../../store/search/vector-block.js';
import { getVectorIndexState, getVectorsByIds, readChangedBlocks } from '../../store/search/vectors.js';
import { toUnitVector } from './vector-math.js';

/**
 * Only the dimensions in which the query is lowest and highest are compared. That finds more true neighbors than
 * comparing all, since the sign of a value near 0 is noise. A multiple of 8, and below `COUNTER_RANGE`.
 */
const COMPARED_DIMENSION_COUNT = 64;
const COUNTER_RANGE = 128;

type BlockCache = { version: number; blocks: Map<number, VectorBlock> };
const blockCaches = new WeakMap<Engine, BlockCache>();

/** Returns all blocks, and reads only those that changed since the last call. */
async function loadBlocks(db: Db, engine: Engine): Promise<Map<number, VectorBlock>> {
  const { version = 0, resetVersion = 0 } = (await getVectorIndexState(db)) ?? {};
  const cached = blockCaches.get(engine);
  const cache = cached && cached.version >= resetVersion ? cached : { version: 0, blocks: new Map() };
  if (cache.version < version) {
    for await (const [index, block] of readChangedBlocks(db, cache.version)) cache.blocks.set(index, block);
    cache.version = version;
  }
  blockCaches.set(engine, cache);
  return cache.blocks;
}

/** Returns the indexes in `signBits` of the compared dimensions: a lowest and a highest one in turn. */
function chooseDimensions(vector: Float32Array): Int32Array {
  const ascending = [...vector.keys()].sort((a, b) => (vector[a] as number) - (vector[b] as number));
  return Int32Array.from(
    { length: COMPARED_DIMENSION_COUNT },
    (_, index) => WORDS_PER_DIMENSION * (ascending.at(index % 2 === 0 ? index / 2 : -(index + 1) / 2) as number),
  );
}

/** Collects the `count` ids of the smallest distance, by counting sort. */
class NearestIds {
  readonly #idsByDistance: number[][] = Array.from({ length: COMPARED_DIMENSION_COUNT + 1 }, () => []);
  /** The number of further ids that fit below `bound`. */
  #capacity: number;
  /** Only an id at a smaller distance can still be among the nearest. */
  bound = COMPARED_DIMENSION_COUNT + 1;

  constructor(count: number) {
    this.#capacity = count;
  }

  addId(id: number, distance: number): void {
    if (distance >= this.bound) return;
    this.#idsByDistance[distance]?.push(id);
    this.#capacity--;
    while (this.#capacity <= 0 && this.bound > 1) this.#capacity += this.#idsByDistance[--this.bound]?.length ?? 0;
  }

  getIds(count: number): number[] {
    return ([] as number[]).concat(...this.#idsByDistance).slice(0, count);
  }
}

/**
 * Counts the distances of the 32 feeds in `word` at once, with carry-save adders (Harley-Seal): `bitN` holds bit N of
 * each feed's counter. The counters start so that they overflow at `nearest.bound`.
 */
function scanWord({ signBits, ids }: VectorBlock, word: number, indexes: Int32Array, nearest: NearestIds) {
  const start = COUNTER_RANGE - nearest.bound;
  let bit0 = (start << 31) >> 31;
  let bit1 = (start << 30) >> 31;
  let bit2 = (start << 29) >> 31;
  let bit3 = (start << 28) >> 31;
  let bit4 = (start << 27) >> 31;
  let bit5 = (start << 26) >> 31;
  let bit6 = (start << 25) >> 31;
  let overflow = 0;
  for (let index = 0; index < COMPARED_DIMENSION_COUNT && overflow !== -1; index += 8) {
    let first = signBits[(indexes[index] as number) | word] as number;
    let second = ~(signBits[(indexes[index + 1] as number) | word] as number);
    let firstCarry = (first & second) | (bit0 & (first ^ second));
    bit0 ^= first ^ second;
    first = signBits[(indexes[index + 2] as number) | word] as number;
    second = ~(signBits[(indexes[index + 3] as number) | word] as number);
    let secondCarry = (first & second) | (bit0 & (first ^ second));
    bit0 ^= first ^ second;
    const firstCarry2 = (firstCarry & secondCarry) | (bit1 & (firstCarry ^ secondCarry));
    bit1 ^= firstCarry ^ secondCarry;
    first = signBits[(indexes[index + 4] as number) | word] as number;
    second = ~(signBits[(indexes[index + 5] as number) | word] as number);
    firstCarry = (first & second) | (bit0 & (first ^ second));
    bit0 ^= first ^ second;
    first = signBits[(indexes[index + 6] as number) | word] as number;
    second = ~(signBits[(indexes[index + 7] as number) | word] as number);
    secondCarry = (first & second) | (bit0 & (first ^ second));
    bit0 ^= first ^ second;
    const secondCarry2 = (firstCarry & secondCarry) | (bit1 & (firstCarry ^ secondCarry));
    bit1 ^= firstCarry ^ secondCarry;
    const carry3 = (firstCarry2 & secondCarry2) | (bit2 & (firstCarry2 ^ secondCarry2));
    bit2 ^= firstCarry2 ^ secondCarry2;
    const carry4 = bit3 & carry3;
    const carry5 = bit4 & carry4;
    const carry6 = bit5 & carry5;
    overflow |= bit6 & carry6;
    bit3 ^= carry3;
    bit4 ^= carry4;
    bit5 ^= carry5;
    bit6 ^= carry6;
  }
  for (let remaining = ~overflow; remaining !== 0;) {
    const lane = 31 - Math.clz32(remaining);
    remaining ^= 1 << lane;
    const id = ids[32 * word + lane] as number;
    if (id > 0) nearest.addId(id, readCounter([bit0, bit1, bit2, bit3, bit4, bit5, bit6], lane) - start);
  }
}

function readCounter(bits: readonly number[], lane: number): number {
  return bits.reduce((counter, lanes, bit) => counter | (((lanes >> lane) & 1) << bit), 0);
}

/** Returns the ids of about the `count` feeds that are nearest to `vector`, roughly in order. */
export async function findNearestIds(db: Db, engine: Engine, vector: Float32Array, count: number): Promise<number[]> {
  const [indexes, nearest] = [chooseDimensions(vector), new NearestIds(count)];
  const blocks = await loadBlocks(db, engine);
  // Lets the driver send a waiting statement before the scan blocks this thread.
  await setImmediate();
  scanBlocks(blocks.values(), indexes, nearest);
  return nearest.getIds(count);
}

function scanBlocks(blocks: Iterable<VectorBlock>, indexes: Int32Array, nearest: NearestIds): void {
  for (const block of blocks)
    for (let word = 0; word < WORDS_PER_DIMENSION; word++) scanWord(block, word, indexes, nearest);
}

/** Returns the stored unit vector of each of `ids` that has one. */
export async function getUnitVectors(db: Db, ids: readonly number[]): Promise<Map<number, Float32Array>> {
  return new Map([...(await getVectorsByIds(db, ids))].map(([id, vector]) => [id, toUnitVector(vector)]));
}
