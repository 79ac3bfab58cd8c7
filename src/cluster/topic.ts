import type { Base, BaseOptions } from '@platformatic/kafka';
import { createAdmin, createConsumer, destroyClient, type KafkaConsumer } from '../sinks/kafka/client.js';
import type { KafkaSettings } from '../sinks/kafka/settings.js';
import { computeShard, SHARD_COUNT } from '../store/queue/tasks.js';
import { hasKafkaError } from './broker-monitor.js';

/** For a new topic. It divides the shard count evenly, and is the maximum number of active workers. */
const DEFAULT_PARTITION_COUNT = 64;

export function getPartition(site: string, partitionCount: number): number {
  return computeShard(site) % partitionCount;
}

/** Returns the shards that map to `partitions`. */
export function getPartitionShards(partitions: readonly number[], partitionCount: number): number[] {
  const shards = Array.from({ length: SHARD_COUNT }, (_, shard) => shard);
  return shards.filter((shard) => partitions.includes(shard % partitionCount));
}

/** Queries a broker, bypassing the client's metadata cache. */
export async function countPartitions(client: Pick<Base<BaseOptions>, 'metadata'>, topic: string): Promise<number> {
  const { topics } = await client.metadata({ topics: [topic], forceUpdate: true, autocreateTopics: false });
  const count = topics.get(topic)?.partitionsCount;
  if (!count) throw new Error(`the topic ${topic} has no partitions yet`);
  return count;
}

/** Creates the topic if it is missing, and returns its partition count. */
export async function ensureTopic(settings: KafkaSettings): Promise<number> {
  const admin = await createAdmin(settings);
  try {
    return await countPartitions(admin, settings.topic);
  } catch (error) {
    if (!(error instanceof Error && error.message.startsWith('Unknown topic'))) throw error;
    await admin.createTopics({ topics: [settings.topic], partitions: DEFAULT_PARTITION_COUNT }).catch((createError) => {
      if (!hasKafkaError(createError, 'TOPIC_ALREADY_EXISTS')) throw createError;
    });
    return await countPartitions(admin, settings.topic);
  } finally {
    destroyClient(admin);
  }
}

export function getGroupId({ topic }: KafkaSettings): string {
  return `fountain-${topic}`;
}

/**
 * Creates a consumer that neither joins the group nor retries. It reads uncommitted messages, which is Kafka's default.
 */
export function createReader(settings: KafkaSettings): Promise<KafkaConsumer> {
  return createConsumer(settings, {
    groupId: getGroupId(settings),
    autocreateTopics: false,
    retries: 0,
    isolationLevel: 0,
  });
}

/** Throws unless every partition responds. A batch that only some partitions accepted would be resent in full. */
export async function checkPartitionsAvailable(settings: KafkaSettings): Promise<void> {
  const reader = await createReader(settings);
  await reader.listOffsets({ topics: [settings.topic] }).finally(() => destroyClient(reader));
}
