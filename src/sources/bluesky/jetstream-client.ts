import { computeBackoffMs } from '../../common/retry.js';
import { HOUR, MINUTE, SECOND, sleep } from '../../common/time.js';
import type { RawLink } from '../link.js';
import {
  advanceCursor,
  type Cursor,
  classifyResumption,
  createResumeUrl,
  createSubscriptionUrl,
  getSequenceForHost,
  isLowVolume,
  isReplayed,
  REWIND_US,
} from './jetstream-cursor.js';
import { type Disconnect, receiveFrames } from './jetstream-socket.js';
import { extractEventLinks, needsParsing } from './record-links.js';
import { RecordRegistry } from './registry.js';
import { computeEventFingerprint, ReplayDetector } from './replay-detector.js';

const DEFAULT_SERVERS = [
  'wss://jetstream.us-east.bsky.network',
  'wss://jetstream.us-west.bsky.network',
  'wss://jetstream1.us-east.bsky.network',
  'wss://jetstream2.us-west.bsky.network',
  'wss://jetstream2.us-east.bsky.network',
  'wss://jetstream1.us-west.bsky.network',
];

const BACKOFF = { initialDelayMs: 250, maxDelayMs: 30 * SECOND };
const MAX_RETRY_AFTER_MS = HOUR;
/** A low-volume stream's timeout covers two of the pings that servers send every 30 s. */
const IDLE_TIMEOUT_MS = { highVolume: 10 * SECOND, lowVolume: 75 * SECOND };
// A host gets a second attempt, because the sequence number resumes exactly only on that host.
const ATTEMPTS_PER_HOST = 2;
/**
 * Inflating a frame takes three turns of the event loop, too slow for a replay or a busy crawl. So a client that lags
 * reads uncompressed frames, for at least `minPauseMs` and until it has caught up.
 */
const COMPRESSION = { maxLagMs: 30 * SECOND, minPauseMs: 10 * MINUTE };

export type JetstreamOptions = {
  /** Tried in order. Default: Bluesky's public hosts. */
  servers?: readonly string[];
  /** The position to resume from. Default: now. */
  cursor?: Cursor;
  registry?: RecordRegistry;
  signal: AbortSignal;
  /** Receives the links of one event. An error that it throws stops the client and rejects `done`. */
  onLinks(links: RawLink[]): void;
  /** Receives a log message for each disconnection, recovery and gap. */
  onNotice(text: string): void;
  userAgent?: string;
  /** A connection that is idle for this long is replaced. */
  idleTimeoutMs?: number;
};

// The usual prefix of an event. Any other frame, such as one with `cursor` in a later position, is parsed completely.
const EVENT_HEAD = /^\{"did":"[^"]*","time_us":(\d+),(?:"cursor":(\d+),|(?!.*"cursor":))"kind":/;

function parseFrame(frame: string, host: string): { position: Cursor; event?: unknown } | undefined {
  const head = needsParsing(frame) ? null : EVENT_HEAD.exec(frame);
  try {
    const event = head ? undefined : JSON.parse(frame);
    const timeUs = head ? Number(head[1]) : event.time_us;
    const sequence = head ? Number(head[2]) : event.cursor;
    if (!Number.isSafeInteger(timeUs) || timeUs <= 0) return undefined;
    return {
      position: Number.isSafeInteger(sequence) && sequence > 0 ? { host, sequence, timeUs } : { host, timeUs },
      event,
    };
  } catch {
    return undefined;
  }
}

const formatCursorTime = ({ timeUs }: Cursor) => new Date(timeUs / 1000).toISOString();

/** Reads links from Jetstream until `signal` aborts, reconnecting and resuming automatically. */
export class JetstreamClient {
  eventCount = 0;
  /** Set while no server responds. */
  downSince: number | undefined = Date.now();
  /** Settles after `signal` aborts. */
  readonly done: Promise<void>;
  readonly #options: JetstreamOptions;
  readonly #registry: RecordRegistry;
  readonly #replayDetector: ReplayDetector;
  #position: Cursor;
  #heartbeatAt: number | undefined;
  #compressionPausedAt: number | undefined;

  constructor(options: JetstreamOptions) {
    const servers = (options.servers?.length ? options.servers : DEFAULT_SERVERS).map(createSubscriptionUrl);
    const hosts = servers.map(({ host }) => host);
    this.#options = options;
    this.#registry = options.registry ?? new RecordRegistry();
    this.#position = options.cursor ?? { host: hosts[0] as string, timeUs: Date.now() * 1000 };
    this.#heartbeatAt = this.#position.heartbeatAt;
    this.#replayDetector = new ReplayDetector(this.#position.recent ?? [], this.#position.timeUs);
    this.done = this.#runReconnectLoop(servers, Math.max(hosts.indexOf(this.#position.host), 0));
  }

  /** Covers exactly the events whose links were emitted. It exists before the first event: store it immediately. */
  get cursor(): Cursor {
    return { ...this.#position, heartbeatAt: this.#heartbeatAt, recent: this.#replayDetector.fingerprints };
  }

  /** The delay between the last event or heartbeat and now. */
  get lagMs(): number {
    return Math.max(Math.round(Date.now() - Math.max(this.#position.timeUs / 1000, this.#heartbeatAt ?? 0)), 0);
  }

  async #runReconnectLoop(servers: URL[], firstIndex: number): Promise<void> {
    const { signal, onNotice, cursor } = this.#options;
    let index = firstIndex;
    let failureCount = 0;
    for (let attempt = 0; !signal.aborted; attempt++) {
      const server = servers[index % servers.length] as URL;
      const [previousPosition, startedAt] = [this.#position, Date.now()];
      // A live start sends no cursor, because a server may replay a full hour for a recent timestamp.
      const isLiveStart = !cursor && (attempt === 0 || (server.searchParams.has('cursor') && this.eventCount === 0));
      const { reason, retryAt = 0 } = await this.#connect(server, isLiveStart, attempt > 0);
      if (signal.aborted) return;
      this.downSince ??= Date.now();
      const hasAdvanced =
        this.#position.timeUs > previousPosition.timeUs ||
        (this.#position.sequence ?? 0) > (previousPosition.sequence ?? 0);
      const wasStable = (this.#heartbeatAt ?? 0) - startedAt > IDLE_TIMEOUT_MS.highVolume;
      failureCount = hasAdvanced || wasStable ? 0 : failureCount + 1;
      if (failureCount > 0 && failureCount % ATTEMPTS_PER_HOST === 0) index++;
      const jitteredMs = computeBackoffMs(failureCount + 1, BACKOFF) * (1 - Math.random() / 2);
      const waitMs = Math.max(jitteredMs, Math.min(retryAt - Date.now(), MAX_RETRY_AFTER_MS));
      onNotice(`Jetstream ${server.host}: ${reason}; retrying in ${(waitMs / SECOND).toFixed(1)} s`);
      await sleep(waitMs, signal);
    }
  }

  #connect(server: URL, isLiveStart: boolean, isRetry: boolean): Promise<Disconnect> {
    const connection = { isLowVolume: isLowVolume(server), connectedAt: Date.now() };
    const {
      signal,
      onNotice,
      userAgent,
      idleTimeoutMs = IDLE_TIMEOUT_MS[connection.isLowVolume ? 'lowVolume' : 'highVolume'],
    } = this.#options;
    const { host } = server;
    const resumedAt = this.cursor;
    const isResumedByTime = !isLiveStart && getSequenceForHost(host, resumedAt) === undefined;
    // Another host may have given the same event a slightly later timestamp.
    const replayEndsUs = resumedAt.timeUs + (resumedAt.host === host ? 0 : REWIND_US);
    if (!isLiveStart) this.#replayDetector.expectReplay();
    const markConnected = () => {
      if (isRetry && this.downSince !== undefined) onNotice(`Jetstream ${host}: connected`);
      this.downSince = undefined;
    };
    const onHeartbeat = () => {
      this.#heartbeatAt = Date.now();
      markConnected();
    };
    let isFirst = true;
    const onFrame = (frame: string, isCompressed: boolean): Disconnect | undefined => {
      const parsed = parseFrame(frame, host);
      if (!parsed) return;
      const resumption =
        isFirst && !isLiveStart ? classifyResumption(resumedAt, parsed.position, connection) : 'continuous';
      isFirst = false;
      if (resumption === 'wrong-sequence') {
        this.#position = { host, timeUs: resumedAt.timeUs };
        this.#heartbeatAt = resumedAt.heartbeatAt;
        return { reason: 'the stored sequence number is no longer valid' };
      }
      markConnected();
      if (resumption === 'gap') {
        const span = `from ${formatCursorTime(resumedAt)} to ${formatCursorTime(parsed.position)}`;
        onNotice(`Jetstream ${host}: gap ${span}, which the server can no longer replay`);
      }
      // The cursor is inclusive, so the server repeats the last event.
      const isDuplicate =
        parsed.position.sequence !== undefined && parsed.position.sequence === getSequenceForHost(host, this.#position);
      if (isDuplicate || (isResumedByTime && isReplayed(resumedAt, parsed.position, Date.now()))) return;
      this.#emitEvent(parsed.position, parsed.event, parsed.position.timeUs <= replayEndsUs);
      return this.#switchCompression(isCompressed);
    };
    const socketOptions = {
      signal,
      idleTimeoutMs,
      userAgent,
      offersCompression: this.#compressionPausedAt === undefined,
      onFrame,
      ...(connection.isLowVolume && { onHeartbeat }),
    };
    return receiveFrames(isLiveStart ? server : createResumeUrl(server, resumedAt), socketOptions);
  }

  /** Returns a `Disconnect` if compression must be paused or can be resumed. */
  #switchCompression(isCompressed: boolean): Disconnect | undefined {
    const isLagging = this.lagMs > COMPRESSION.maxLagMs;
    if (isCompressed && isLagging) {
      this.#compressionPausedAt = Date.now();
      return { reason: 'pausing compression to catch up' };
    }
    if (isLagging || Date.now() - (this.#compressionPausedAt ?? Infinity) < COMPRESSION.minPauseMs) return undefined;
    this.#compressionPausedAt = undefined;
    return { reason: 'resuming compression' };
  }

  #emitEvent(position: Cursor, event: unknown, mayBeReplayed: boolean): void {
    const links = extractEventLinks(event, this.#registry);
    const fingerprint = links.length > 0 ? computeEventFingerprint(event, links) : undefined;
    if (fingerprint !== undefined && !(mayBeReplayed && this.#replayDetector.isReplay(fingerprint))) {
      this.#options.onLinks(links);
      this.#replayDetector.add(fingerprint, position.timeUs);
    }
    this.#position = advanceCursor(this.#position, position);
    this.eventCount++;
  }
}
