import { hash } from 'node:crypto';
import { FountainError, UsageError } from '../common/errors.js';
import {
  type ByteStream,
  decompressIfGzip,
  getFileSize,
  getInputName,
  type Input,
  type OpenedInput,
  openInput,
  type ResumePoint,
} from '../common/input.js';
import type { FetcherOptions } from '../http/options.js';
import { formatOriginAndPath } from '../http/service-client.js';
import { createLinkBatch, submitInBatches } from './batching.js';
import { detectFormat } from './detect-format.js';
import { Downloader } from './downloader.js';
import { readLinksFromList } from './list/list-reader.js';
import type { LinkBatch, Source, SourceContext, SourceProgress } from './source.js';
import { type ArchiveSequence, readArchiveSequence } from './warc/archive-sequence.js';
import { type PathsPartition, readPaths, resolveArchivePath } from './warc/paths-file.js';
import type { ArchiveCounts, PageScanner } from './warc/record-scanner.js';
import { createScanPool } from './warc/scan-pool.js';

export type InputSourceOptions = {
  /** Paths, http(s) URLs, `-` for stdin, and streams. */
  from: readonly (string | Input)[];
  part?: PathsPartition;
  /** Further settings that must match for a run to resume from a checkpoint. */
  mode: unknown;
  scanPage: PageScanner;
  /** The module that runs `scanPage` in a worker thread, for the archives of a paths file. */
  scanWorkerFile: URL;
  web: FetcherOptions;
};

type InputLocation = URL | string | Input;

function parseLocation(input: string | Input): InputLocation {
  if (typeof input !== 'string' || !/^[a-z][a-z\d]+:\/\//i.test(input)) return input;
  if (!/^https?:/i.test(input) || !URL.canParse(input))
    throw new UsageError('invalid --from: expected a file path or an http(s) URL');
  return new URL(input);
}

function formatLocation(location: InputLocation): string {
  return location instanceof URL ? formatOriginAndPath(location) : getInputName(location);
}

function wrapReadError(location: InputLocation, error: unknown): unknown {
  return error instanceof FountainError
    ? new FountainError(`cannot read ${formatLocation(location)}: ${error.message}`)
    : error;
}

/** Reads lists, web archives and paths files from disk, stdin or HTTP. The format is detected from the content. */
export class InputSource implements Source {
  readonly #options: InputSourceOptions;
  readonly #locations: InputLocation[];
  readonly #counts: ArchiveCounts = { records: 0, pages: 0, corrupt: 0 };
  #fractionRead: number | undefined;

  constructor(options: InputSourceOptions) {
    this.#options = options;
    this.#locations = options.from.map(parseLocation);
  }

  get progress(): SourceProgress {
    const { records, pages, corrupt } = this.#counts;
    return {
      shareRead: this.#fractionRead,
      ...(records + corrupt > 0 && { archivedPages: pages, damagedRecords: corrupt }),
    };
  }

  async read(context: SourceContext): Promise<void> {
    // Reports a mistyped path immediately, not after hours of reading earlier inputs.
    const sizes = await Promise.all(
      this.#locations.map(async (location) =>
        location instanceof URL
          ? undefined
          : getFileSize(location).catch((error) => Promise.reject(wrapReadError(location, error))),
      ),
    );
    await submitInBatches(
      this.#readBatches(sizes.every(Boolean) ? (sizes as number[]) : sizes.map(() => 1), context),
      context,
    );
  }

  getCheckpointPrefix(name: string): string {
    const { from, part, mode } = this.#options;
    // The hash is part of stored keys, so these property names must not change.
    const storedPart = part && { nth: part.position, count: part.count };
    const runIdentity = JSON.stringify([
      from.map((input) => (typeof input === 'string' ? input : '')),
      storedPart,
      mode,
    ]);
    return `archive ${name} ${hash('sha256', runIdentity).slice(0, 16)} `;
  }

  async *#readBatches(weights: readonly number[], context: SourceContext): AsyncIterable<LinkBatch> {
    const totalWeight = weights.reduce((sum, weight) => sum + weight, 0);
    let completedWeight = 0;
    for (const [index, location] of this.#locations.entries()) {
      const weight = weights[index] as number;
      const onProgress = (fraction: number | undefined) => {
        this.#fractionRead =
          fraction === undefined ? undefined : (completedWeight + Math.min(fraction, 1) * weight) / totalWeight;
      };
      const key = `${this.getCheckpointPrefix(context.name)}${index}.`;
      const downloader = new Downloader(location instanceof URL ? location : undefined, this.#options.web, context);
      try {
        yield* this.#readInput(location, downloader, { key, onProgress }, context);
      } catch (error) {
        if (error instanceof UsageError || !(error instanceof FountainError) || context.signal.aborted) throw error;
        context.onError(`cannot read ${formatLocation(location)}: ${error.message}`);
      } finally {
        downloader.closeConnection();
      }
      onProgress(1);
      completedWeight += weight;
    }
  }

  async *#readInput(
    location: InputLocation,
    downloader: Downloader,
    { key, onProgress }: Pick<ArchiveSequence, 'key' | 'onProgress'>,
    context: SourceContext,
  ): AsyncIterable<LinkBatch> {
    const { part, scanPage, scanWorkerFile } = this.#options;
    const open = (target: InputLocation, position?: ResumePoint): Promise<OpenedInput> =>
      target instanceof URL ? downloader.open(target, position) : openInput(target, context.signal, position);
    const name = formatLocation(location);
    const input = await open(location);
    const { format, head, text, bytes } = await detectFormat(input.bytes, name);
    const close = () => bytes[Symbol.asyncIterator]().return?.();
    try {
      if (part && format !== 'paths' && this.#locations.length === 1) {
        throw new UsageError(`--part requires a paths file, such as wat.paths.gz, and ${name} is not one`);
      }
      if (format === 'list') {
        let isEmpty = true;
        for await (const urls of readLinksFromList(
          decompressIfGzip(trackProgress(bytes, input.size, onProgress)),
          head,
          text,
        )) {
          isEmpty &&= urls.length === 0;
          yield createLinkBatch(urls);
        }
        if (isEmpty)
          context.onNotice(`${name} contains no links: it is empty${text.trim() ? ' except for comments' : ''}`);
        return;
      }
      const counts = this.#counts;
      const [initialPageCount, initialRecordCount] = [counts.pages, counts.records];
      await using pool = format === 'paths' ? createScanPool(scanWorkerFile) : undefined;
      const sequence = { key, name, scanPage, pool, counts, onProgress };
      let batches: AsyncIterable<LinkBatch>;
      if (format === 'paths') {
        const archives = await readPaths(decompressIfGzip(bytes), part);
        const pathsFile = typeof location === 'string' || location instanceof URL ? location : '-';
        const openListedArchive = async (path: string, position?: ResumePoint) =>
          open(resolveArchivePath(path, pathsFile), position);
        if (archives.length === 0) context.onNotice(`${name} lists too few archives: this --part is empty`);
        batches = readArchiveSequence(
          { ...sequence, archives, version: hash('sha256', archives.join('\n')), open: openListedArchive },
          context,
        );
      } else {
        const reopenInput = async (_: string, position?: ResumePoint) => {
          if (!position) return { ...input, bytes };
          await close();
          return open(location, position);
        };
        batches = readArchiveSequence(
          { ...sequence, archives: [name], version: input.version, open: reopenInput },
          context,
        );
      }
      let hasLinks = false;
      for await (const batch of batches) {
        hasLinks ||= batch.links.length > 0;
        yield batch;
      }
      if (hasLinks || counts.records === initialRecordCount) return;
      const cause =
        counts.pages > initialPageCount ? 'no archived page advertises a feed' : 'it contains no archived page';
      context.onNotice(`${name} yielded no links: ${cause}`);
    } finally {
      await close();
    }
  }
}

async function* trackProgress(
  bytes: ByteStream,
  size: number | undefined,
  onProgress: ArchiveSequence['onProgress'],
): ByteStream {
  let bytesRead = 0;
  for await (const chunk of bytes) {
    bytesRead += chunk.length;
    onProgress(size ? bytesRead / size : undefined);
    yield chunk;
  }
}
