import { FountainError } from '../common/errors.js';
import { MINUTE, SECOND } from '../common/time.js';
import { LinkSource, type LinkSubmitter, type SourceOptions } from '../crawl/link-source.js';
import { createCrawlMode, type ModeOptions } from '../crawl/mode.js';
import type { SourceKind } from '../crawl/tasks.js';
import { createSkipProblem, type LinkProblem } from '../discovery/link-problem.js';
import { formatKafkaId, type KafkaSettings, resolveKafkaUrlSettings } from '../sinks/kafka/settings.js';
import { type KafkaMessage, openKafkaSink } from '../sinks/kafka/sink.js';
import type { Sink } from '../sinks/sink.js';
import type { RawLink } from '../sources/link.js';
import type { SourceProgress } from '../sources/source.js';
import { type Store, type StoreOptions, withStore } from '../store/store.js';
import { BrokerMonitor } from './broker-monitor.js';
import { encodeLinkMessage } from './link-messages.js';
import { CRAWL_QUEUE } from './shard-runner.js';
import { checkPartitionsAvailable, ensureTopic, getPartition } from './topic.js';

export type PublishProgress = SourceProgress & {
  /** Links read. */
  links: number;
  /** Links that the broker has acknowledged. */
  published: number;
  /** Skipped links, by cause. */
  failures: Record<string, number>;
};

/** The store is opened only to save the firehose cursor or the archive checkpoint. */
export type PublishOptions = SourceOptions &
  ModeOptions &
  StoreOptions & {
    /** `kafka://BROKER/TOPIC` */
    queue: string;
    /** Called every second. */
    onProgress?(progress: PublishProgress): void;
    onLinkProblem?(problem: LinkProblem): void;
  };

/** A stale partition count is harmless, since any worker can save any link. */
const PARTITION_CHECK_INTERVAL_MS = MINUTE;

class LinkProducer {
  readonly #settings: KafkaSettings;
  readonly #monitor: BrokerMonitor;
  #sink: Sink<KafkaMessage> | undefined;
  #partitionCount = 1;
  #countedAt = 0;

  constructor(settings: KafkaSettings, onNotice?: (text: string) => void) {
    this.#settings = settings;
    this.#monitor = new BrokerMonitor(settings, onNotice);
  }

  /** Retries until the broker acknowledges `messages`. Returns false if `signal` aborts first. */
  async send(messages: readonly KafkaMessage[], signal: AbortSignal): Promise<boolean> {
    do {
      try {
        const outcome = await (await this.#openSink()).send(messages);
        if (outcome.kind === 'unavailable') throw new Error(outcome.reason);
        const [rejected] = outcome.rejected ?? [];
        if (rejected) throw new FountainError(`${formatKafkaId(this.#settings)} rejected a link: ${rejected.reason}`);
        this.#monitor.recordSuccess();
        return true;
      } catch (error) {
        this.#countedAt = 0;
        await this.#monitor.recordFailure(error, signal);
      }
    } while (!signal.aborted);
    return false;
  }

  async close(): Promise<void> {
    await this.#sink?.close();
  }

  async #openSink(): Promise<Sink<KafkaMessage>> {
    if (Date.now() - this.#countedAt >= PARTITION_CHECK_INTERVAL_MS) {
      this.#partitionCount = await ensureTopic(this.#settings);
      await checkPartitionsAvailable(this.#settings);
      this.#countedAt = Date.now();
    }
    this.#sink ??= await openKafkaSink(this.#settings, (message: KafkaMessage) => ({
      ...message,
      partition: getPartition(message.key, this.#partitionCount),
    }));
    return this.#sink;
  }
}

/** Resolves when the broker has acknowledged all links, or `signal` aborts. Waits for an unavailable broker. */
export async function publishLinks(options: PublishOptions): Promise<PublishProgress> {
  const { signal = new AbortController().signal, onNotice, onProgress, onLinkProblem } = options;
  const settings = resolveKafkaUrlSettings(options.queue, process.env);
  const source = new LinkSource(options);
  const mode = createCrawlMode(options, Date.now());
  const producer = new LinkProducer(settings, onNotice);
  const progress: PublishProgress = { links: 0, published: 0, failures: {} };
  let unsentCount = 0;

  async function publishBatch(links: readonly RawLink[], from: SourceKind): Promise<void> {
    progress.links += links.length;
    const messages = links.flatMap((link) => {
      const message = encodeLinkMessage(link, from, mode);
      if (typeof message !== 'string') return message;
      progress.failures[message] = (progress.failures[message] ?? 0) + 1;
      onLinkProblem?.(createSkipProblem(link.url, message));
      return [];
    });
    if (messages.length === 0) return;
    if (unsentCount === 0 && (await producer.send(messages, signal))) progress.published += messages.length;
    else unsentCount += messages.length;
  }

  async function publishAll(store?: Store): Promise<void> {
    const consumeLinks: LinkSubmitter = async (links, from, saveCheckpoint) => {
      await publishBatch(links, from);
      if (unsentCount === 0 && saveCheckpoint) await store?.transaction(saveCheckpoint);
    };
    // The workers' backlog is visible only if `store` is shared with them.
    await source.drain(store, `queue ${settings.topic}`, signal, consumeLinks, CRAWL_QUEUE);
    if (!signal.aborted) await source.finish(store);
  }

  const getProgress = () => Object.assign(progress, source.progress);
  using _progressTimer = setInterval(() => onProgress?.({ ...getProgress() }), SECOND);
  const needsCheckpoint =
    source.isFirehose || options.store || [options.from ?? []].flat().some((input) => input !== '-');
  try {
    await (needsCheckpoint ? withStore(options, publishAll) : publishAll());
  } finally {
    await producer.close();
  }
  // Unsent firehose links are not lost: the next run resumes before them.
  if (unsentCount > 0 && !source.isFirehose) {
    throw new FountainError(
      `stopped while ${formatKafkaId(settings)} was unavailable, so ${unsentCount} link(s) that were read are not published`,
    );
  }
  return getProgress();
}
