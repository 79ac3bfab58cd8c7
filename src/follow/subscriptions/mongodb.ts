import { MongoClient, type Db as MongoDb } from 'mongodb';
import { FountainError, getErrorMessage, UsageError } from '../../common/errors.js';
import { OutageMonitor } from '../../common/retry.js';
import { repeatUntilAborted, SECOND, sleep } from '../../common/time.js';
import { parseDate } from '../../feed/parse/dates.js';
import { getDeliveredTimesByPublisher } from '../../store/follow/followed.js';
import type { Store } from '../../store/store.js';
import { parseUserUrl } from '../../url/user-input.js';
import { FOLLOW_QUEUE } from '../tasks.js';
import { replaceSubscriptions, type Subscription } from './subscriptions.js';

const DEFAULT_DATABASE = 'MediapipeDB';
const SYNC_INTERVAL_MS = 15 * SECOND;

function parseWatermark(watermark: unknown): number | undefined {
  const date = typeof watermark === 'string' ? parseDate(watermark) : watermark;
  return date instanceof Date && date.getTime() >= 0 ? date.getTime() : undefined;
}

/** Formats `time` as Java's `Date.toString` does. */
function formatJavaDate(time: number): string {
  const [weekday = '', day, month, year, timeOfDay] = new Date(time).toUTCString().split(' ');
  return `${weekday.slice(0, 3)} ${month} ${day} ${timeOfDay} UTC ${year}`;
}

/** Reads feeds from MongoDB's `FeedSource` collection, and keeps each publisher's watermark in `ExtractionStatus`. */
export class MongoSources {
  readonly #client: MongoClient;
  readonly #db: MongoDb;
  readonly #store: Store;
  readonly #onNotice: ((text: string) => void) | undefined;
  /** The sources are read periodically, but each warning is reported once. */
  #reportedWarnings = new Set<string>();

  constructor(url: string, store: Store, onNotice?: (text: string) => void) {
    try {
      this.#client = new MongoClient(
        url,
        /serverSelectionTimeoutMS=/i.test(url) ? {} : { serverSelectionTimeoutMS: 10_000 },
      );
    } catch {
      // The driver's message may quote the password.
      throw new UsageError('invalid --mongodb: expected a URL such as mongodb://USER:PASSWORD@HOST:27017/DATABASE');
    }
    this.#db = this.#client.db(/^[^/]+\/\/[^/]+\/[^?]/.test(url) ? undefined : DEFAULT_DATABASE);
    this.#store = store;
    this.#onNotice = onNotice;
  }

  /** Replaces the subscriptions of origin 'mongodb' with the current contents of `FeedSource`. */
  async syncSources(): Promise<void> {
    const sources = await this.#runQuery((db) => db.collection('FeedSource').find().toArray());
    const watermarks = await this.#readWatermarks();
    const warnings = new Set(sources.length === 0 ? [`${this.#db.databaseName}.FeedSource is empty`] : []);
    const feeds = sources.flatMap(({ _id, url: rawUrl, publisherName }): Subscription[] => {
      const url = typeof rawUrl === 'string' && parseUserUrl(rawUrl);
      if (!url) warnings.add(`FeedSource ${_id} is skipped: its url is not an http(s) URL`);
      const publisher = typeof publisherName === 'string' && !publisherName.includes('\0') ? publisherName : undefined;
      const watermark = publisher && watermarks.get(publisher);
      const deliveredUntil = parseWatermark(watermark);
      if (watermark && deliveredUntil === undefined) {
        warnings.add(`the lastExtractedTs of ${publisher} is not a date, so all its items count as new`);
      }
      return url ? [{ url, publisher, name: publisher, deliveredUntil }] : [];
    });
    for (const warning of warnings) if (!this.#reportedWarnings.has(warning)) this.#onNotice?.(`MongoDB: ${warning}`);
    this.#reportedWarnings = warnings;
    await this.#store.transaction((tx) => replaceSubscriptions(tx, feeds, 'mongodb'));
  }

  /**
   * Advances `lastExtractedTs`, preserving its type, for publishers whose items have all been delivered to `outputs`.
   */
  async writeWatermarks(outputs: readonly string[]): Promise<void> {
    const times = await this.#store.execute((db) => getDeliveredTimesByPublisher(db, FOLLOW_QUEUE, outputs));
    const watermarks = await this.#readWatermarks();
    const updates = [...times].flatMap(([publisherName, time]) => {
      const watermark = watermarks.get(publisherName);
      const lastExtractedTs = typeof watermark === 'string' ? formatJavaDate(time) : new Date(time);
      if ((parseWatermark(lastExtractedTs) ?? 0) <= (parseWatermark(watermark) ?? 0)) return [];
      return { updateMany: { filter: { publisherName }, update: { $set: { lastExtractedTs } }, upsert: true } };
    });
    if (updates.length > 0) await this.#runQuery((db) => db.collection('ExtractionStatus').bulkWrite(updates));
  }

  /** Synchronizes sources and watermarks until `signal` aborts. Polling continues while MongoDB is unavailable. */
  async syncPeriodically(outputs: readonly string[], signal: AbortSignal): Promise<void> {
    const outageMonitor = new OutageMonitor('MongoDB', this.#onNotice);
    await sleep(SYNC_INTERVAL_MS, signal);
    await repeatUntilAborted(SYNC_INTERVAL_MS, signal, async () => {
      try {
        await this.syncSources();
        await this.writeWatermarks(outputs);
        outageMonitor.recordSuccess();
      } catch (error) {
        outageMonitor.recordFailure(`${getErrorMessage(error)}; continuing with the sources that were last read`);
      }
    });
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  async #readWatermarks(): Promise<Map<string, unknown>> {
    const statuses = await this.#runQuery((db) => db.collection('ExtractionStatus').find().toArray());
    return new Map(statuses.map(({ publisherName, lastExtractedTs }) => [publisherName, lastExtractedTs]));
  }

  async #runQuery<Value>(query: (db: MongoDb) => Promise<Value>): Promise<Value> {
    try {
      return await query(this.#db);
    } catch (error) {
      throw new FountainError(`MongoDB failed: ${getErrorMessage(error)}`, { cause: error });
    }
  }
}
