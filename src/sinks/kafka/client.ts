import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import type {
  Admin,
  BaseOptions,
  GroupOptions as ClassicGroupOptions,
  Consumer,
  ConsumerOptions,
  Producer,
} from '@platformatic/kafka';
import { getErrorMessage, UsageError } from '../../common/errors.js';
import { SECOND } from '../../common/time.js';
import type { KafkaSettings } from './settings.js';

export type KafkaProducer = Producer<string, string, string, string>;
export type KafkaConsumer = Consumer<string, string, string, string>;

type ClientOptions = Omit<ConsumerOptions<string, string, string, string>, 'clientId' | 'bootstrapBrokers'>;

export type GroupOptions = ClientOptions &
  ClassicGroupOptions & {
    /**
     * Awaited before each JoinGroup request, possibly several times per rebalance. The group assigns no partition until
     * it resolves or `sessionTimeout` elapses; no heartbeats are sent meanwhile.
     */
    beforeJoin?(): Promise<void>;
  };

type GetApi = (name: string, callback: (error: Error | null) => void) => void;

// Imported lazily: it takes about 500 ms to load.
const loadLibrary = () => import('@platformatic/kafka');

async function createBaseOptions({ brokers, tls, caFile, credentials }: KafkaSettings): Promise<BaseOptions> {
  const ca =
    caFile &&
    (await readFile(caFile).catch((error) => {
      throw new UsageError(`Cannot read the Kafka CA file (--kafka-ca-file, KAFKA_CA_FILE): ${getErrorMessage(error)}`);
    }));
  return {
    clientId: 'fountain',
    bootstrapBrokers: brokers,
    autocreateTopics: true,
    connectTimeout: 5 * SECOND,
    // Hosted brokers route by SNI, which must not be an IP address.
    ...(tls && { tls: { ca }, tlsServerName: brokers.every(({ host }) => !isIP(host)) }),
    ...(credentials && { sasl: { mechanism: 'PLAIN', ...credentials } }),
  };
}

/** Creates a producer with `acks=all` and short timeouts. It connects on first use; await its `send`. */
export async function createProducer(settings: KafkaSettings): Promise<KafkaProducer> {
  const { Producer, ProduceAcks, compatibilityPartitioner, stringSerializers } = await loadLibrary();
  const producer = new Producer({
    ...(await createBaseOptions(settings)),
    serializers: stringSerializers,
    // Maps a key to the same partition as the Java client.
    partitioner: compatibilityPartitioner,
    requestTimeout: 15 * SECOND,
    // Long enough for leader election on a new topic.
    retries: 3,
    retryDelay: 300,
  });
  // The constructor accepts `acks` but ignores it.
  const send = producer.send.bind(producer);
  producer.send = (options) => send({ ...options, acks: ProduceAcks.ALL });
  return producer;
}

/** Creates a consumer group member. It connects on first use. */
export async function createConsumer(settings: KafkaSettings, group: GroupOptions): Promise<KafkaConsumer> {
  const { Consumer, kGetApi, stringDeserializers } = await loadLibrary();
  const { beforeJoin, ...options } = group;
  const consumer = new Consumer({
    ...(await createBaseOptions(settings)),
    deserializers: stringDeserializers,
    ...options,
  });
  // The client's rebalance events cannot be awaited, but it calls `kGetApi` before each request.
  const getApi: GetApi = Reflect.get(consumer, kGetApi).bind(consumer);
  const getApiWhenReady: GetApi = (name, callback) => {
    if (name === 'JoinGroup' && beforeJoin) beforeJoin().then(() => getApi(name, callback), callback);
    else getApi(name, callback);
  };
  Reflect.set(consumer, kGetApi, getApiWhenReady);
  return consumer;
}

/** Creates an admin client for topic creation. It connects on first use. */
export async function createAdmin(settings: KafkaSettings): Promise<Admin> {
  const { Admin } = await loadLibrary();
  const options = { autocreateTopics: false, requestTimeout: 15 * SECOND, retries: 0 };
  return new Admin({ ...(await createBaseOptions(settings)), ...options });
}

/** Closes `client` without waiting for its broker, and fails its in-flight requests. */
export function destroyClient(client: Admin | KafkaConsumer | KafkaProducer): Promise<void> {
  const sockets = [...client.connections].map(([, connection]) => connection.socket);
  const closed = client.close().catch(() => {});
  for (const socket of sockets) socket?.destroy();
  return closed;
}

/** Resolves once every partition leader of `topic` has responded to a request. */
export async function pingLeaders(producer: KafkaProducer, topic: string): Promise<void> {
  const { apiVersionsV3 } = await import('@platformatic/kafka/apis');
  const { topics } = await producer.metadata({ topics: [topic], forceUpdate: true });
  const leaders = new Set(topics.get(topic)?.partitions.map(({ leader }) => leader));
  const connections = await producer.connectToBrokers([...leaders]);
  await Promise.all(
    [...connections.values()].map((connection) => apiVersionsV3.api.async(connection, 'fountain', '1')),
  );
}
