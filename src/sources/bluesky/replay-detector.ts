import { hash } from 'node:crypto';
import { asTrimmedString, getPath } from '../../common/untrusted-json.js';
import type { RawLink } from '../link.js';
import { REWIND_US } from './jetstream-cursor.js';

/** A few minutes of events with links on the live network. */
const GENERATION_SIZE = 5000;

/** Identical on every host, and too short to identify the event globally. */
export function computeEventFingerprint(event: unknown, links: readonly RawLink[]): number {
  const identifiers = [getPath(event, 'did'), getPath(event, 'commit', 'rkey'), getPath(event, 'commit', 'rev')].map(
    asTrimmedString,
  );
  return hash('sha1', [...identifiers, ...links.map(({ url }) => url)].join(' '), 'buffer').readUInt32BE();
}

/** Distinguishes events replayed after a resume by time from new events with similar timestamps. */
export class ReplayDetector {
  #previousGeneration: number[] = [];
  #currentGeneration: number[];
  #generationStartUs: number;
  /** The number of times that each fingerprint may still be replayed on this connection. */
  #expectedCounts = new Map<number, number>();

  constructor(fingerprints: readonly number[], timeUs: number) {
    this.#currentGeneration = [...fingerprints];
    this.#generationStartUs = timeUs;
  }

  /** The fingerprints of the events with links in at least the last rewind window. */
  get fingerprints(): number[] {
    return [...this.#previousGeneration, ...this.#currentGeneration];
  }

  expectReplay(): void {
    this.#expectedCounts.clear();
    for (const fingerprint of this.fingerprints)
      this.#expectedCounts.set(fingerprint, (this.#expectedCounts.get(fingerprint) ?? 0) + 1);
  }

  isReplay(fingerprint: number): boolean {
    const expectedCount = this.#expectedCounts.get(fingerprint) ?? 0;
    if (expectedCount > 0) this.#expectedCounts.set(fingerprint, expectedCount - 1);
    return expectedCount > 0;
  }

  add(fingerprint: number, timeUs: number): void {
    if (timeUs - this.#generationStartUs > 2 * REWIND_US || this.#currentGeneration.length >= GENERATION_SIZE) {
      [this.#previousGeneration, this.#currentGeneration, this.#generationStartUs] = [
        this.#currentGeneration,
        [],
        timeUs,
      ];
    }
    this.#currentGeneration.push(fingerprint);
  }
}
