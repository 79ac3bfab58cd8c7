import { addAbortListener } from 'node:events';
import type { RecordsBatch } from '@platformatic/kafka';
import { SECOND, sleep } from '../common/time.js';
import type { SourceKind } from '../crawl/tasks.js';
import { destroyClient, type KafkaConsumer } from '../sinks/kafka/client.js';
import type { KafkaSettings } from '../sinks/kafka/settings.js';
import type { RawLink } from '../sources/link.js';
import { splitIntoBatches } from '../store/batches.js';
import { BrokerMonitor } from './broker-monitor.js';
import type { Assignment } from './consumer-group.js';
import { decodeLinkMessage } from './link-messages.js';
import { createReader } from './topic.js';

export type LinkConsumerOptions = {
  settings: KafkaSettings;
  assignment: Assignment;
  /** Resolves once `links` are committed to the store. */
  saveLinks(links: RawLink[], source: SourceKind): Promise<void>;
  onNotice?: (text: string) => void;
};

type FetchedPartition = { partition: number; endOffset: bigint; batches: RecordsBatch[] };

const FETCH_LIMITS = { bytes: 1_000_000, waitMs: SECOND };
/** Delay between fetches when there is no lag, so that links that arrive slowly are also saved in batches. */
const LINGER_MS = 250;
const LINKS_PER_COMMIT = 10_000;
const EARLIEST_TIMESTAMP = -2n;
/** Marks a batch that holds a transaction marker, not messages. */
const CONTROL_BATCH_FLAG = 0x20;

/** Saves the links of a worker's partitions to the store, and only then commits their offsets. */
export class LinkConsumer {
  readonly #options: LinkConsumerOptions;
  /** By partition: the first offset that is not yet in the store, and the high watermark. */
  readonly #nextOffsets = new Map<number, bigint>();
  readonly #endOffsets = new Map<number, bigint>();
  readonly #uncommittedPartitions = new Set<number>();

  constructor(options: LinkConsumerOptions) {
    this.#options = options;
  }

  get lag(): number {
    return [...this.#endOffsets].reduce(
      (sum, [partition, endOffset]) =>
        sum + Math.max(Number(endOffset - (this.#nextOffsets.get(partition) ?? endOffset)), 0),
      0,
    );
  }

  async run(signal: AbortSignal): Promise<void> {
    const { settings, assignment, onNotice } = this.#options;
    const monitor = new BrokerMonitor(settings, onNotice);
    while (!signal.aborted && assignment.partitions.length > 0) {
      // A separate client: a long-polling fetch would delay the heartbeats on a shared connection.
      const reader = await createReader(settings);
      using _abortListener = addAbortListener(signal, () => destroyClient(reader));
      const handleFailure = (error: unknown) => monitor.recordFailure(error, signal).then(() => undefined);
      try {
        for (let shouldSeek = true; !signal.aborted; shouldSeek = false) {
          const fetched = await this.#fetchBatches(reader, shouldSeek).catch(handleFailure);
          if (!fetched) break;
          monitor.recordSuccess();
          await this.#saveBatches(fetched);
          await this.#commitOffsets();
          if (this.lag === 0) await sleep(LINGER_MS, signal);
        }
      } finally {
        destroyClient(reader);
      }
    }
  }

  /** Sets each partition's next offset: after the saved messages, but within the topic's retained range. */
  async #seekOffsets(reader: KafkaConsumer): Promise<void> {
    const { settings, assignment, onNotice } = this.#options;
    const { topic } = settings;
    const partitions = [...assignment.partitions];
    const committed = (await reader.listCommittedOffsets({ topics: [{ topic, partitions }] })).get(topic) ?? [];
    const startOffsets =
      (await reader.listOffsets({ topics: [topic], timestamp: EARLIEST_TIMESTAMP })).get(topic) ?? [];
    const endOffsets = (await reader.listOffsets({ topics: [topic] })).get(topic) ?? [];
    for (const partition of partitions) {
      const [startOffset = 0n, endOffset = 0n] = [startOffsets[partition], endOffsets[partition]];
      const nextOffset = this.#nextOffsets.get(partition) ?? committed[partition] ?? -1n;
      if (nextOffset >= 0n && nextOffset < startOffset) {
        onNotice?.(
          `Kafka deleted ${startOffset - nextOffset} unread link(s) of partition ${partition}; raise the topic's retention`,
        );
      }
      this.#nextOffsets.set(partition, nextOffset < startOffset || nextOffset > endOffset ? startOffset : nextOffset);
      this.#endOffsets.set(partition, endOffset);
    }
  }

  async #fetchBatches(reader: KafkaConsumer, shouldSeek: boolean): Promise<FetchedPartition[]> {
    if (shouldSeek) await this.#seekOffsets(reader);
    const { topic } = this.#options.settings;
    const { id: topicId = '', partitions = [] } = (await reader.metadata({ topics: [topic] })).topics.get(topic) ?? {};
    const getLeader = (partition: number) => partitions[partition]?.leader ?? -1;
    const fetchFromNode = (node: number) => {
      const requested = [...this.#nextOffsets]
        .filter(([partition]) => getLeader(partition) === node)
        .map(([partition, fetchOffset]) => {
          return {
            partition,
            fetchOffset,
            partitionMaxBytes: FETCH_LIMITS.bytes,
            currentLeaderEpoch: -1,
            lastFetchedEpoch: -1,
          };
        });
      const maxWaitTime = this.lag > 0 ? 0 : FETCH_LIMITS.waitMs;
      return reader.fetch({
        node,
        topics: [{ topicId, partitions: requested }],
        maxBytes: FETCH_LIMITS.bytes,
        maxWaitTime,
      });
    };
    const results = await Promise.all([...new Set([...this.#nextOffsets.keys()].map(getLeader))].map(fetchFromNode));
    return results
      .flatMap(({ responses }) => responses.flatMap((response) => response.partitions))
      .map((response) => ({
        partition: response.partitionIndex,
        endOffset: response.highWatermark,
        batches: response.records ?? [],
      }));
  }

  async #saveBatches(fetched: readonly FetchedPartition[]): Promise<void> {
    const links: Record<SourceKind, RawLink[]> = { stdin: [], firehose: [] };
    const consumedOffsets = new Map<number, bigint>();
    for (const { partition, endOffset, batches } of fetched) {
      this.#endOffsets.set(partition, endOffset);
      const nextOffset = this.#nextOffsets.get(partition) ?? 0n;
      for (const { attributes, firstOffset, lastOffsetDelta, records } of batches) {
        consumedOffsets.set(partition, firstOffset + BigInt(lastOffsetDelta + 1));
        // A broker sends complete batches, so the first may start before the requested offset.
        const firstNewDelta = attributes & CONTROL_BATCH_FLAG ? Infinity : Number(nextOffset - firstOffset);
        for (const record of records.filter(({ offsetDelta }) => offsetDelta >= firstNewDelta)) {
          const message = decodeLinkMessage(record);
          for (const link of message.links) links[message.source].push(link);
        }
      }
    }
    for (const source of ['stdin', 'firehose'] as const) {
      for (const batch of splitIntoBatches(links[source], LINKS_PER_COMMIT))
        await this.#options.saveLinks(batch, source);
    }
    for (const [partition, offset] of consumedOffsets) {
      // A broker fills its response in request order, so a partition that returned data moves to the end.
      this.#nextOffsets.delete(partition);
      this.#nextOffsets.set(partition, offset);
      this.#uncommittedPartitions.add(partition);
    }
  }

  /** A failed commit is retried with the next one. At worst the links are saved twice, which adds no row. */
  async #commitOffsets(): Promise<void> {
    const { settings, assignment } = this.#options;
    if (this.#uncommittedPartitions.size === 0 || !assignment.isOwned()) return;
    const offsets = [...this.#uncommittedPartitions].map((partition) => {
      return { topic: settings.topic, partition, offset: this.#nextOffsets.get(partition) ?? 0n, leaderEpoch: -1 };
    });
    await assignment.member.commit({ offsets }).then(
      () => this.#uncommittedPartitions.clear(),
      () => {},
    );
  }
}
