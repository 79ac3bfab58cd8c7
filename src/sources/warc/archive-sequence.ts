import { FountainError } from '../../common/errors.js';
import type { OpenedInput, ResumePoint } from '../../common/input.js';
import type { LinkBatch, SourceContext } from '../source.js';
import { readArchive } from './archive-reader.js';
import type { ArchiveCounts, PageScanner } from './record-scanner.js';
import type { ScanPool } from './scan-pool.js';

/** The archives of one input: the input itself, or those that a paths file lists. */
export type ArchiveSequence = {
  /** The settings key of its checkpoint. */
  key: string;
  /** Changes with the list of archives. If undefined, as for a pipe, no checkpoint is stored. */
  version: string | undefined;
  name: string;
  archives: readonly string[];
  open(archive: string, position?: ResumePoint): Promise<OpenedInput>;
  scanPage: PageScanner;
  pool?: ScanPool;
  counts: ArchiveCounts;
  onProgress(fraction: number | undefined): void;
};

/** Archives before `next` have been read, except the `failed` ones; `current` has been read up to its offset. */
type ArchiveCheckpoint = {
  version?: string;
  next: number;
  failed: number[];
  current?: { index: number } & ResumePoint;
};

/** This many failures indicate a server or network outage, so the remaining archives would fail too. */
const MAX_CONSECUTIVE_FAILURES = 10;

/** Reads archives sequentially from the stored checkpoint. A failed archive is retried by the next run. */
export async function* readArchiveSequence(
  sequence: ArchiveSequence,
  context: SourceContext,
): AsyncIterable<LinkBatch> {
  const { key, version, name, archives, scanPage, pool, counts, onProgress } = sequence;
  const storedCheckpoint =
    version === undefined ? undefined : (await context.loadCheckpoints<ArchiveCheckpoint>(key)).get('');
  let checkpoint: ArchiveCheckpoint =
    storedCheckpoint && storedCheckpoint.version === version ? storedCheckpoint : { version, next: 0, failed: [] };
  const getCheckpoints = () => (version === undefined ? undefined : { [key]: checkpoint });
  const unread = [...archives.keys()].slice(checkpoint.next);
  const remaining = [
    ...new Set([...(checkpoint.current ? [checkpoint.current.index] : []), ...checkpoint.failed, ...unread]),
  ];
  if (checkpoint === storedCheckpoint) {
    context.onNotice(
      `${name}: ${remaining.length > 0 ? 'resuming from the checkpoint of the previous run' : 'already read completely by the previous run'}`,
    );
  }
  let consecutiveFailures = 0;
  for (const [ordinal, index] of remaining.entries()) {
    const archive = archives[index] as string;
    const failed = checkpoint.failed.filter((other) => other !== index);
    const initialCorruptCount = counts.corrupt;
    try {
      const input = await sequence.open(archive, checkpoint.current?.index === index ? checkpoint.current : undefined);
      for await (const { links, offset } of readArchive(input, scanPage, counts, pool)) {
        if (offset !== undefined) {
          if (input.version && offset !== input.size)
            checkpoint = { ...checkpoint, current: { index, offset, version: input.version } };
          const archivesRead = archives.length - remaining.length + ordinal + offset / (input.size ?? Infinity);
          onProgress(input.size || archives.length > 1 ? archivesRead / archives.length : undefined);
        }
        yield { links, checkpoints: getCheckpoints() };
        await context.waitForBacklogCapacity();
      }
      consecutiveFailures = 0;
    } catch (error) {
      if (!(error instanceof FountainError) || context.signal.aborted) throw error;
      // The checkpoint is kept for the next run.
      if (archives.length === 1) throw archive === name ? error : new FountainError(`${archive}: ${error.message}`);
      context.onError(`cannot read ${archive}: ${error.message}`);
      failed.push(index);
      // Archives that failed in earlier runs must not keep every later run from reaching the rest.
      if (index >= checkpoint.next) consecutiveFailures++;
    }
    const corruptCount = counts.corrupt - initialCorruptCount;
    if (corruptCount > 0)
      context.onNotice(`${archive}: skipped ${corruptCount} corrupt record${corruptCount === 1 ? '' : 's'}`);
    checkpoint = { version, next: Math.max(checkpoint.next, index + 1), failed };
    yield { links: [], checkpoints: getCheckpoints() };
    if (consecutiveFailures >= MAX_CONSECUTIVE_FAILURES)
      throw new FountainError(`${consecutiveFailures} consecutive archives failed`);
  }
}
