type Download = { pause(): void; resume(): void };

/** Enough concurrent downloads to saturate a fast link, even if each server is slow. */
const MAX_PRIORITY_DOWNLOADS = 16;

/**
 * Limits the bytes buffered by all downloads. Above `maxBytes` only the oldest few large downloads continue, and above
 * twice `maxBytes` only the oldest, so one always finishes. Small downloads never pause, or a few unbounded responses
 * would stall all sites.
 */
export class DownloadBudget {
  readonly #maxBytes: number;
  readonly #sizes = new Map<Download, number>();
  /** In the order in which they became large. */
  readonly #largeDownloads = new Set<Download>();
  readonly #pausedDownloads = new Set<Download>();
  #totalBytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  add(download: Download, bytes: number): void {
    const size = (this.#sizes.get(download) ?? 0) + bytes;
    this.#sizes.set(download, size);
    this.#totalBytes += bytes;
    if (size < this.#maxBytes / 256) return;
    this.#largeDownloads.add(download);
    if (this.#mayContinue(download)) return;
    this.#pausedDownloads.add(download);
    download.pause();
  }

  release(download: Download): void {
    this.#totalBytes -= this.#sizes.get(download) ?? 0;
    this.#sizes.delete(download);
    this.#largeDownloads.delete(download);
    this.#pausedDownloads.delete(download);
    for (const pausedDownload of this.#pausedDownloads) {
      if (!this.#mayContinue(pausedDownload)) continue;
      this.#pausedDownloads.delete(pausedDownload);
      // Not from within another response's callback: the HTTP parser is shared and not re-entrant.
      setImmediate(() => pausedDownload.resume());
    }
  }

  #mayContinue(download: Download): boolean {
    if (this.#totalBytes <= this.#maxBytes) return true;
    let remainingCount = this.#totalBytes <= 2 * this.#maxBytes ? MAX_PRIORITY_DOWNLOADS : 1;
    for (const older of this.#largeDownloads) {
      if (older === download) return true;
      if (--remainingCount === 0) break;
    }
    return false;
  }
}
