// The sign bits of 1,024 feeds' vectors, stored by dimension, so that one operation on a word compares 32 feeds.

export const DIMENSION_COUNT = 256;
export const SLOTS_PER_BLOCK = 1024;
export const WORDS_PER_DIMENSION = SLOTS_PER_BLOCK / 32;
const IDS_BYTES = SLOTS_PER_BLOCK * Float64Array.BYTES_PER_ELEMENT;
const BLOCK_BYTES = IDS_BYTES + (DIMENSION_COUNT * SLOTS_PER_BLOCK) / 8;

export class VectorBlock {
  /** The stored form. */
  readonly bytes: Uint8Array;
  /** The feed in each slot, or 0. */
  readonly ids: Float64Array;
  /** `WORDS_PER_DIMENSION` words for each dimension. A slot's bit is set if its value is positive. */
  readonly signBits: Int32Array;

  constructor(stored: Uint8Array = new Uint8Array(BLOCK_BYTES)) {
    // Part of a larger buffer may be unaligned.
    this.bytes = stored.byteLength === stored.buffer.byteLength ? stored : new Uint8Array(stored);
    this.ids = new Float64Array(this.bytes.buffer, 0, SLOTS_PER_BLOCK);
    this.signBits = new Int32Array(this.bytes.buffer, IDS_BYTES);
  }

  setSlot(slot: number, id: number, vector: Int8Array): void {
    const { signBits } = this;
    const mask = 1 << slot;
    this.ids[slot] = id;
    for (let dimension = 0, index = slot >> 5; dimension < DIMENSION_COUNT; dimension++, index += WORDS_PER_DIMENSION)
      signBits[index] = ((signBits[index] as number) & ~mask) | (((0 - (vector[dimension] as number)) >> 31) & mask);
  }

  clearSlot(slot: number): void {
    this.ids[slot] = 0;
  }
}
