/** Lets a loop wait until `notify` is called or a timeout elapses. A notification before `wait` is not lost. */
export class WakeSignal {
  #isNotified = false;
  #wake: (() => void) | undefined;

  readonly notify = (): void => {
    this.#isNotified = true;
    this.#wake?.();
  };

  async wait(timeoutMs: number): Promise<void> {
    await new Promise<void>((resolve) => {
      // Even if already notified, yield to the event loop: SQLite's promises never do.
      if (this.#isNotified) return void setImmediate(resolve);
      const timer = setTimeout(resolve, timeoutMs);
      this.#wake = () => {
        clearTimeout(timer);
        this.#wake = undefined;
        setImmediate(resolve);
      };
    });
    this.#wake = undefined;
    this.#isNotified = false;
  }
}
