/**
 * The data parsed from a document stays in memory until the next commit, and may be several times the document's size.
 */
const MAX_UNCOMMITTED_BYTES = 16 * 2 ** 20;

/** Limits how many bytes the fetcher may read ahead of the commits. */
export class BackpressureLimit {
  /** By each worker's `wake` callback: the value of `totalBytes` when that worker last had nothing to commit. */
  readonly #committedBytes = new Map<() => void, number>();
  #full: PromiseWithResolvers<void> | undefined;
  /** The size of all bodies read so far. */
  totalBytes = 0;

  get isFull(): boolean {
    return this.#full !== undefined;
  }

  waitForCapacity(): Promise<void> | undefined {
    return this.#full?.promise;
  }

  addBytes(byteCount: number): void {
    this.totalBytes += byteCount;
    if (this.#full || this.#hasCapacity()) return;
    this.#full = Promise.withResolvers();
    for (const wake of this.#committedBytes.keys()) wake();
  }

  /** Records that a worker retains nothing from the first `byteCount` bytes. `wake` is called when it must commit. */
  markCommitted(wake: () => void, byteCount: number): void {
    this.#committedBytes.set(wake, byteCount);
    if (!this.#full || !this.#hasCapacity()) return;
    this.#full.resolve();
    this.#full = undefined;
  }

  #hasCapacity(): boolean {
    for (const committedBytes of this.#committedBytes.values())
      if (this.totalBytes - committedBytes >= MAX_UNCOMMITTED_BYTES) return false;
    return true;
  }
}
