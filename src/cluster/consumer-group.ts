import { SECOND, sleep } from '../common/time.js';
import { createConsumer, destroyClient, type KafkaConsumer } from '../sinks/kafka/client.js';
import type { KafkaSettings } from '../sinks/kafka/settings.js';
import { BrokerMonitor } from './broker-monitor.js';
import { countPartitions, ensureTopic, getGroupId, getPartitionShards } from './topic.js';

/** The partitions and shards assigned to this worker until the next rebalance. */
export type Assignment = {
  partitions: readonly number[];
  shards: readonly number[];
  /** True in the group's first generation, when the shards had no previous owner. */
  isFirst: boolean;
  /** Reads and commits the group's offsets. */
  member: KafkaConsumer;
  /** Aborts when the tasks must stop. Results may be committed while `isOwned()` is true. */
  signal: AbortSignal;
  /**
   * Whether the lease on the shards is still valid. It reads the clock, so it is also correct after a process pause.
   */
  isOwned(): boolean;
};

export type ConsumerGroupOptions = {
  settings: KafkaSettings;
  /** The group rejects a worker whose `storeId` differs from that of its members. */
  storeId: string;
  /** The time after which the group evicts an unresponsive worker. */
  sessionTimeoutMs: number;
  /** Must return once `assignment.signal` aborts. An error thrown while the shards are owned ends the membership. */
  runAssignment(assignment: Assignment): Promise<void>;
  onNotice?: (text: string) => void;
};

/** Fractions of the session timeout. A worker releases its shards well before the group evicts it. */
const SESSION_FRACTIONS = { heartbeat: 0.1, lease: 0.6, revocation: 0.3 };
const PARTITION_CHECK_INTERVAL_MS = 10 * SECOND;
const LEAVE_TIMEOUT_MS = 2 * SECOND;

/** One group membership, with one client and one partition count. Any error ends it. */
class GroupSession {
  readonly #options: ConsumerGroupOptions;
  readonly #partitionCount: number;
  readonly #abortController = new AbortController();
  #brokerFailure: { error: unknown } | undefined;
  #activeAssignment: { abortController: AbortController; done: Promise<void>; isRevoked: boolean } | undefined;
  #revocation: Promise<void> = Promise.resolve();
  #leaseExpiresAt = 0;
  #leaseTimer: NodeJS.Timeout | undefined;
  /** The error thrown by `runAssignment`. */
  assignmentFailure: { error: unknown } | undefined;

  constructor(options: ConsumerGroupOptions, partitionCount: number) {
    this.#options = options;
    this.#partitionCount = partitionCount;
  }

  /** Throws the broker error, if one ended the session. */
  async run(signal: AbortSignal, onJoined: () => void): Promise<void> {
    const { settings, storeId, sessionTimeoutMs } = this.#options;
    const member = await createConsumer(settings, {
      groupId: getGroupId(settings),
      protocols: [{ name: `fountain-${storeId}`, version: 1 }],
      sessionTimeout: sessionTimeoutMs,
      rebalanceTimeout: sessionTimeoutMs,
      heartbeatInterval: Math.ceil(sessionTimeoutMs * SESSION_FRACTIONS.heartbeat),
      requestTimeout: sessionTimeoutMs + 10 * SECOND,
      autocreateTopics: false,
      // With retries, the client would rejoin from within a commit.
      retries: 0,
      beforeJoin: () => this.#revokeAssignment(),
    });
    let heartbeatAt = 0;
    member.on('error', this.#handleBrokerError);
    member.on('consumer:heartbeat:error', ({ error }) => this.#handleBrokerError(error));
    member.on('consumer:heartbeat:start', () => {
      heartbeatAt = performance.now();
    });
    // The broker's session timer starts no earlier than the heartbeat was sent.
    member.on('consumer:heartbeat:end', () => this.#renewLease(heartbeatAt));
    member.on('consumer:group:join', () => this.#startAssignment(member, onJoined));
    member.topics.track(settings.topic);
    member.joinGroup({}).catch(this.#handleBrokerError);

    for (
      const ended = AbortSignal.any([signal, this.#abortController.signal]);
      !ended.aborted;
      await sleep(PARTITION_CHECK_INTERVAL_MS, ended)
    ) {
      if (this.#activeAssignment) void this.#checkPartitions(member);
    }
    this.#abortController.abort();
    await this.#revokeAssignment();
    await this.#leaveGroup(member);
    if (this.#brokerFailure) throw this.#brokerFailure.error;
  }

  readonly #handleBrokerError = (error: unknown): void => {
    if (!this.#abortController.signal.aborted) this.#brokerFailure = { error };
    this.#abortController.abort();
  };

  #startAssignment(member: KafkaConsumer, onJoined: () => void): void {
    if (this.#activeAssignment || this.#abortController.signal.aborted) return;
    const current = { abortController: new AbortController(), done: Promise.resolve(), isRevoked: false };
    this.#activeAssignment = current;
    this.#leaseExpiresAt = Infinity;
    this.#renewLease(performance.now());
    const partitions = member.assignments?.flatMap((assignment) => assignment.partitions) ?? [];
    const assignment: Assignment = {
      partitions,
      shards: getPartitionShards(partitions, this.#partitionCount),
      isFirst: member.generationId === 1,
      member,
      signal: current.abortController.signal,
      isOwned: () => !current.isRevoked && performance.now() < this.#leaseExpiresAt,
    };
    current.done = (async () => {
      await this.#checkPartitions(member);
      if (this.#abortController.signal.aborted || assignment.signal.aborted) return;
      onJoined();
      await this.#options.runAssignment(assignment);
    })().catch((error) => {
      if (!assignment.isOwned()) return;
      this.assignmentFailure = { error };
      this.#abortController.abort();
    });
  }

  /**
   * A topic only gains partitions, so a count that is equal before and after joining is the one that the group leader
   * and all active members use. If it has changed, leaving triggers a rebalance.
   */
  async #checkPartitions(member: KafkaConsumer): Promise<void> {
    try {
      if ((await countPartitions(member, this.#options.settings.topic)) !== this.#partitionCount)
        this.#abortController.abort();
    } catch (error) {
      this.#handleBrokerError(error);
    }
  }

  /** An expired lease is never renewed. */
  #renewLease(renewedAt: number): void {
    if (!this.#activeAssignment || performance.now() >= this.#leaseExpiresAt) return;
    this.#leaseExpiresAt = renewedAt + this.#options.sessionTimeoutMs * SESSION_FRACTIONS.lease;
    clearTimeout(this.#leaseTimer);
    const expireLease = () =>
      this.#handleBrokerError(
        new Error(`no heartbeat response within ${this.#options.sessionTimeoutMs * SESSION_FRACTIONS.lease} ms`),
      );
    this.#leaseTimer = setTimeout(expireLease, this.#leaseExpiresAt - performance.now());
  }

  /** Stops requests immediately. Pending commits get a short timeout, even if the store is unavailable. */
  #revokeAssignment(): Promise<void> {
    const current = this.#activeAssignment;
    if (!current) return this.#revocation;
    this.#activeAssignment = undefined;
    clearTimeout(this.#leaseTimer);
    current.abortController.abort();
    const timeoutMs = Math.min(
      this.#options.sessionTimeoutMs * SESSION_FRACTIONS.revocation,
      this.#leaseExpiresAt - performance.now(),
    );
    this.#revocation = waitWithTimeout(timeoutMs, current.done).then(() => {
      current.isRevoked = true;
    });
    return this.#revocation;
  }

  async #leaveGroup(member: KafkaConsumer): Promise<void> {
    // Leaving triggers an immediate rebalance. If it fails, the other members wait for the session timeout.
    await waitWithTimeout(LEAVE_TIMEOUT_MS, new Promise((resolve) => member.leaveGroup(true, resolve)));
    destroyClient(member);
  }
}

/** Waits until `promise` settles or `timeoutMs` has elapsed. */
async function waitWithTimeout(timeoutMs: number, promise: Promise<unknown>): Promise<void> {
  const settled = new AbortController();
  promise.finally(() => settled.abort()).catch(() => {});
  await sleep(timeoutMs, settled.signal);
}

/**
 * Keeps this worker in the topic's consumer group until `signal` aborts, and calls `runAssignment` for each assignment.
 */
export async function runConsumerGroup(options: ConsumerGroupOptions, signal: AbortSignal): Promise<void> {
  const monitor = new BrokerMonitor(options.settings, options.onNotice);
  while (!signal.aborted) {
    let session: GroupSession | undefined;
    try {
      session = new GroupSession(options, await ensureTopic(options.settings));
      await session.run(signal, () => monitor.recordSuccess());
    } catch (error) {
      await monitor.recordFailure(error, signal);
    }
    if (session?.assignmentFailure) throw session.assignmentFailure.error;
  }
}
