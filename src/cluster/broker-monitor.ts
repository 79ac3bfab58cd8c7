import type { GenericError } from '@platformatic/kafka';
import { FountainError } from '../common/errors.js';
import { computeBackoffMs, OutageMonitor } from '../common/retry.js';
import { SECOND, sleep } from '../common/time.js';
import { classifyKafkaError } from '../sinks/kafka/errors.js';
import { formatKafkaId, type KafkaSettings } from '../sinks/kafka/settings.js';

const RETRY = { initialDelayMs: 100, maxDelayMs: 3 * SECOND };
/** Requests fail briefly after a topic is created or a leader moves, which needs no notice. */
const NOTICE_DELAY_MS = 3 * SECOND;

/** Errors that only the user can fix, in addition to those of any Kafka output. */
const FATAL_ERROR_MESSAGES = {
  GROUP_AUTHORIZATION_FAILED: 'this user is not authorized to join the consumer group',
  INCONSISTENT_GROUP_PROTOCOL: 'the workers on this topic use another store; pass the same --store, or another topic',
  INVALID_SESSION_TIMEOUT: 'the broker does not allow this --session-timeout',
  POLICY_VIOLATION: 'the broker policy forbids creating the topic; create it manually',
};

/** Whether `error` contains the Kafka protocol error `name`. */
export function hasKafkaError(error: unknown, name: string): boolean {
  return Boolean((error as Partial<GenericError> | undefined)?.findBy?.('apiId', name));
}

/** Backs off during a broker outage, and reports each outage once. */
export class BrokerMonitor {
  readonly #id: string;
  readonly #outageMonitor: OutageMonitor;

  constructor(settings: KafkaSettings, onNotice?: (text: string) => void) {
    this.#id = formatKafkaId(settings);
    this.#outageMonitor = new OutageMonitor(this.#id, onNotice, NOTICE_DELAY_MS);
  }

  recordSuccess(): void {
    this.#outageMonitor.recordSuccess();
  }

  /** Resolves after the backoff delay. Throws if `error` is permanent. */
  async recordFailure(error: unknown, signal: AbortSignal): Promise<void> {
    if (error instanceof FountainError) throw error;
    const { kind, reason } = classifyKafkaError(error);
    const fatalMessage =
      kind === 'setup' ? reason : Object.entries(FATAL_ERROR_MESSAGES).find(([id]) => hasKafkaError(error, id))?.[1];
    if (fatalMessage) throw new FountainError(`${this.#id}: ${fatalMessage}`);
    if (signal.aborted) return;
    this.#outageMonitor.recordFailure(`${this.#id} is unavailable: ${reason}; waiting for it`);
    await sleep(computeBackoffMs(this.#outageMonitor.failureCount, RETRY), signal);
  }
}
