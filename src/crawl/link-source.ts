import { FountainError, UsageError } from '../common/errors.js';
import type { Input } from '../common/input.js';
import { SECOND, sleep } from '../common/time.js';
import type { FetcherOptions } from '../http/options.js';
import { buildUserAgent } from '../http/user-agent.js';
import { createIterableSource, type LinkInput } from '../sources/batching.js';
import { FollowsSource } from '../sources/bluesky/follows-source.js';
import { InputSource } from '../sources/input-source.js';
import type { RawLink } from '../sources/link.js';
import type { Checkpoints, Source, SourceContext, SourceProgress } from '../sources/source.js';
import { parsePart } from '../sources/warc/paths-file.js';
import { deleteSetting, readSettings, writeSetting } from '../store/queue/settings.js';
import { countTasks } from '../store/queue/tasks.js';
import type { Db, Store } from '../store/store.js';
import { getArchivedPageLink } from './archived-pages.js';
import { createCrawlMode, type ModeOptions } from './mode.js';
import type { SourceKind } from './tasks.js';

export type SourceOptions = FetcherOptions & {
  /** URLs or bare domains, singly or in arrays. The crawl ends when all are processed. */
  links?: LinkInput;
  /** Lists, web archives and paths files: each a path, an http(s) URL, `-` for stdin, or a stream of bytes. */
  from?: string | Input | readonly (string | Input)[];
  /** The part of a paths file to read, such as `3/32`. */
  part?: string;
  /** A Bluesky handle, or several, whose followed accounts' links are read. */
  follows?: string | readonly string[];
  /** The AppView to query for `follows`. The default is Bluesky's public one. */
  appview?: string;
  /** Reads Bluesky's firehose instead, until `signal` aborts. */
  firehose?: boolean;
  /** Jetstream servers to use instead of the public ones. Implies `firehose`. */
  jetstream?: string | readonly string[];
};

/** Stores `links` durably, and runs `saveCheckpoints` in the same transaction or after it. */
export type LinkSubmitter = (
  links: RawLink[],
  kind: SourceKind,
  saveCheckpoints?: (tx: Db) => Promise<void>,
) => Promise<void>;

/** Reading of archives pauses while this many tasks are ready. */
export const MAX_BACKLOG_TASK_COUNT = 50_000;

async function saveCheckpoints(tx: Db, checkpoints: Checkpoints): Promise<void> {
  for (const [key, value] of Object.entries(checkpoints)) {
    await (value === undefined ? deleteSetting(tx, key) : writeSetting(tx, key, value));
  }
}

function createFiniteSources(options: SourceOptions & ModeOptions): Source[] {
  const { links, follows = [], appview } = options;
  const from = [options.from ?? []].flat();
  const handles = [follows].flat();
  const part = options.part === undefined ? undefined : parsePart(options.part);
  if (part && from.length === 0)
    throw new UsageError(`--part ${options.part} selects part of a paths file, so it requires --from`);
  if (appview && handles.length === 0) throw new UsageError('--appview requires --follows');
  const mode = createCrawlMode(options, 0);
  const scanner = { scanPage: getArchivedPageLink, scanWorkerFile: new URL('./archive-worker.js', import.meta.url) };
  return [
    ...(links ? [createIterableSource(links)] : []),
    ...(from.length > 0 ? [new InputSource({ from, part, mode, ...scanner, web: options })] : []),
    ...handles.map((handle) => new FollowsSource(handle, appview, options)),
  ];
}

/** Reads the sources in a crawl's options in sequence, and keeps their checkpoints in the store. */
export class LinkSource {
  readonly isFirehose: boolean;
  readonly #options: SourceOptions;
  readonly #sources: Source[];
  readonly #errors: string[] = [];
  /** The `name` passed to `drain`, set once all sources are read to the end. */
  #completedName: string | undefined;

  constructor(options: SourceOptions & ModeOptions) {
    this.#options = options;
    this.#sources = createFiniteSources(options);
    this.isFirehose = Boolean(options.firehose || options.jetstream?.length);
    if (this.isFirehose && this.#sources.length > 0)
      throw new UsageError(
        'cannot combine the firehose with --from, --follows or links: give either links or the firehose, not both',
      );
    if (options.fetch === false && (this.isFirehose || options.follows?.length)) {
      throw new UsageError('--no-fetch applies only to web archives, not to --firehose or --follows');
    }
  }

  get progress(): SourceProgress {
    const progresses = this.#sources.map(({ progress }) => progress);
    const fractions = progresses.map(({ shareRead }) => shareRead);
    const isKnown = fractions.some((fraction) => fraction !== undefined);
    const shareRead = isKnown
      ? fractions.reduce((sum: number, fraction = 0) => sum + fraction, 0) / fractions.length
      : undefined;
    return Object.assign({}, ...progresses, { shareRead });
  }

  /** Whether `drain` will resume from the checkpoints of a stopped run of the same sources. */
  async hasCheckpoints(store: Store, name: string): Promise<boolean> {
    return (await this.#listCheckpointKeys(store, name)).length > 0;
  }

  /**
   * Submits all links. Checkpoints are stored under `name`, and the backlog of `queue` gives backpressure. Without
   * `store`, nothing is resumed.
   */
  async drain(
    store: Store | undefined,
    name: string,
    signal: AbortSignal,
    submit: LinkSubmitter,
    queue = name,
  ): Promise<void> {
    const { jetstream = [], onNotice = () => {} } = this.#options;
    if (this.isFirehose) {
      const { FirehoseSource } = await import('../sources/bluesky/firehose-source.js');
      this.#sources.push(new FirehoseSource({ servers: [jetstream].flat(), userAgent: buildUserAgent(this.#options) }));
    }
    // The backlog is recounted only when the links submitted since the last count may have filled it.
    let backlogCapacity = 0;
    const context: SourceContext = {
      name,
      signal,
      onNotice,
      onError: (text) => {
        this.#errors.push(text);
        if (this.#errors.length > 1) onNotice(text);
      },
      submit: async ({ links, checkpoints }) => {
        await submit(
          links,
          this.isFirehose ? 'firehose' : 'stdin',
          checkpoints && store && ((tx) => saveCheckpoints(tx, checkpoints)),
        );
        backlogCapacity -= links.length;
      },
      loadCheckpoints: async (prefix) => (store ? store.execute((db) => readSettings(db, prefix)) : new Map()),
      waitForBacklogCapacity: async () => {
        while (store && backlogCapacity <= 0 && !signal.aborted) {
          const { ready } = await store.execute((db) => countTasks(db, queue));
          backlogCapacity = MAX_BACKLOG_TASK_COUNT - ready;
          if (backlogCapacity <= 0) await sleep(SECOND, signal);
        }
      },
    };
    for (const source of this.#sources) if (!signal.aborted) await source.read(context);
    if (!signal.aborted) this.#completedName = name;
  }

  /** Called when a crawl completes. Throws if an input failed, and otherwise deletes the checkpoints. */
  async finish(store: Store | undefined): Promise<void> {
    const [firstError, ...otherErrors] = this.#errors;
    if (firstError)
      throw new FountainError(
        otherErrors.length > 0 ? `${firstError} (and ${otherErrors.length} more, above)` : firstError,
      );
    if (!store || this.#completedName === undefined) return;
    for (const key of await this.#listCheckpointKeys(store, this.#completedName))
      await store.transaction((tx) => deleteSetting(tx, key));
  }

  async #listCheckpointKeys(store: Store, name: string): Promise<string[]> {
    const keys: string[] = [];
    for (const prefix of this.#sources.flatMap((source) => source.getCheckpointPrefix?.(name) ?? [])) {
      for (const suffix of (await store.execute((db) => readSettings(db, prefix))).keys()) keys.push(prefix + suffix);
    }
    return keys;
  }
}
