import { FountainError } from '../../common/errors.js';
import { SECOND } from '../../common/time.js';
import { runAbortable } from '../../common/timeout.js';
import { type RequestOutcome, sendInRequests } from '../request-batching.js';
import type { Sink } from '../sink.js';
import { createProducer, destroyClient, type KafkaProducer, pingLeaders } from './client.js';
import { classifyKafkaError, type KafkaFailure } from './errors.js';
import { formatKafkaId, type KafkaSettings } from './settings.js';

export type KafkaMessage = { key: string; value: string; headers?: Record<string, string> };

type Entry = { message: KafkaMessage & { topic: string }; bytes: number };

/** Far below the typical 1 MB broker limit, so that a record near that limit is sent alone and cannot fail others. */
const MAX_REQUEST_BYTES = 256_000;
/** An upper bound for a record's lengths, offset and timestamp. */
const FRAMING_BYTES = 32;
/** The client makes four attempts per retry. */
const MAX_DISCONNECT_RETRIES = 2;
/** The client also retries a request that timed out, which would hide a stalled connection for a minute. */
const ATTEMPT_TIMEOUT_MS = 20 * SECOND;

/** Throws if the broker rejects the credentials. While the broker is down, `send` returns `unavailable`. */
export async function openKafkaSink<Record>(
  settings: KafkaSettings,
  toMessage: (record: Record) => KafkaMessage,
): Promise<Sink<Record>> {
  const writer = new TopicWriter(settings, await createProducer(settings));
  await writer.ping();
  return {
    id: formatKafkaId(settings),
    batchSize: 1000,
    send(records, signal) {
      const entries = records.map((record) => createEntry(toMessage(record), settings.topic));
      return sendInRequests(entries, MAX_REQUEST_BYTES, (requestEntries) => writer.write(requestEntries, signal));
    },
    close: () => writer.close(),
  };
}

function createEntry(message: KafkaMessage, topic: string): Entry {
  const texts = [message.key, message.value, ...Object.entries(message.headers ?? {}).flat()];
  const bytes = texts.reduce((sum, text) => sum + Buffer.byteLength(text), FRAMING_BYTES);
  return { message: { ...message, topic }, bytes };
}

class TopicWriter {
  constructor(
    private readonly settings: KafkaSettings,
    private producer: KafkaProducer,
  ) {}

  async write(entries: Entry[], signal?: AbortSignal): Promise<RequestOutcome> {
    const messages = entries.map(({ message }) => message);
    const bytes = entries.reduce((sum, entry) => sum + entry.bytes, 0);
    for (let retryCount = 0; ; retryCount++) {
      const failure = await this.runWithProducer((producer) => producer.send({ messages }), signal);
      if (!failure) return { kind: 'accepted' };
      if (failure.kind === 'record') return { kind: 'rejected', reason: `${failure.reason} (${bytes} bytes)` };
      // Event Hubs closes the connection on an oversized request. It is not an outage if the broker repeatedly responds
      // to pings before and after disconnecting on this record.
      const outage = failure.kind === 'disconnect' && bytes > MAX_REQUEST_BYTES ? await this.ping(signal) : failure;
      if (outage) return { kind: 'unavailable', reason: outage.reason };
      if (retryCount === MAX_DISCONNECT_RETRIES) {
        return { kind: 'rejected', reason: `too large for the broker, which closes the connection (${bytes} bytes)` };
      }
    }
  }

  ping(signal?: AbortSignal): Promise<KafkaFailure | undefined> {
    return this.runWithProducer((producer) => pingLeaders(producer, this.settings.topic), signal);
  }

  close(): Promise<void> {
    return destroyClient(this.producer);
  }

  private async runWithProducer(
    action: (producer: KafkaProducer) => Promise<unknown>,
    signal?: AbortSignal,
  ): Promise<KafkaFailure | undefined> {
    try {
      await runAbortable(() => action(this.producer), signal, ATTEMPT_TIMEOUT_MS);
      return undefined;
    } catch (error) {
      const failure = classifyKafkaError(error);
      if (failure.kind === 'record') return failure;
      // The client would keep a timed-out connection and stale cluster metadata.
      await destroyClient(this.producer);
      this.producer = await createProducer(this.settings);
      if (failure.kind === 'setup') throw new FountainError(`${formatKafkaId(this.settings)}: ${failure.reason}.`);
      return failure;
    }
  }
}
