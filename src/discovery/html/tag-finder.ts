const packWord = (...bytes: number[]) => new Int32Array(Uint8Array.from(bytes).buffer)[0] as number;
const LOWER_CASE_MASK = packWord(0x20, 0x20, 0x20, 0xff);
const HASH_MULTIPLIER = 0x9e3779b1 | 0;
const HASH_SHIFT = 18;

/**
 * Finds tags with four-letter names, about twice as fast as stopping at every `<`. With its `<` and the character after
 * its name, such a tag spans six bytes. Three of those therefore start an aligned 32-bit word of the page, so each word
 * costs one lookup in a hash table of the tags' trigrams.
 */
export class TagFinder {
  readonly #trigramTable = new Uint8Array(2 ** (32 - HASH_SHIFT));

  constructor(names: readonly string[]) {
    for (const tag of names.flatMap((name) =>
      [...' \t\n\f\r/>'].map((terminator) => Buffer.from(`<${name}${terminator}`)),
    )) {
      for (let offset = 0; offset < 4; offset++) {
        this.#trigramTable[
          Math.imul(packWord(...tag.subarray(offset, offset + 3), 0) | LOWER_CASE_MASK, HASH_MULTIPLIER) >>> HASH_SHIFT
        ] = 1;
      }
    }
  }

  /** Returns the offset of each `<` that may start one of the tags, in ascending order. */
  findCandidateOffsets(bytes: Buffer): number[] {
    const misalignment = bytes.byteOffset % 4;
    const words = new Int32Array(bytes.buffer, bytes.byteOffset - misalignment, (misalignment + bytes.length) >> 2);
    const offsets: number[] = [];
    for (
      let wordIndex = this.#findNextMatch(words, 0);
      wordIndex <= words.length;
      wordIndex = this.#findNextMatch(words, wordIndex + 1)
    ) {
      const start = wordIndex * 4 - misalignment;
      for (let offset = Math.max(start - 3, 0); offset <= start; offset++)
        if (bytes[offset] === 0x3c) offsets.push(offset);
    }
    return offsets;
  }

  /** Unrolled by four, because a call or a loop iteration costs more than the lookup. */
  #findNextMatch(words: Int32Array, from: number): number {
    const trigramTable = this.#trigramTable;
    let wordIndex = from;
    for (const last = words.length - 4; wordIndex <= last; wordIndex += 4) {
      if (trigramTable[Math.imul((words[wordIndex] as number) | LOWER_CASE_MASK, HASH_MULTIPLIER) >>> HASH_SHIFT])
        return wordIndex;
      if (trigramTable[Math.imul((words[wordIndex + 1] as number) | LOWER_CASE_MASK, HASH_MULTIPLIER) >>> HASH_SHIFT])
        return wordIndex + 1;
      if (trigramTable[Math.imul((words[wordIndex + 2] as number) | LOWER_CASE_MASK, HASH_MULTIPLIER) >>> HASH_SHIFT])
        return wordIndex + 2;
      if (trigramTable[Math.imul((words[wordIndex + 3] as number) | LOWER_CASE_MASK, HASH_MULTIPLIER) >>> HASH_SHIFT])
        return wordIndex + 3;
    }
    // The last few words are all treated as matches.
    return wordIndex;
  }
}
