import { DAY } from '../../common/time.js';
import { executeInBatches, splitIntoBatches } from '../batches.js';
import { type Selectable, sql } from '../kysely.js';
import type { Db } from '../store.js';
import { AccountSketch, type LinkEvent } from './account-sketch.js';
import type { CrawlTables } from './tables.js';

export function getFeedsByPublisher(db: Db, publishers: readonly string[]) {
  const query = db.selectFrom('feeds').select(['rss_href as href', 'publisher']);
  return executeInBatches(publishers, (batch) => query.where('publisher', 'in', batch));
}

/** Marks each feed as adult, if it belongs to the given publisher. */
export async function markFeedsAsAdult(db: Db, feeds: readonly { href: string; publisher: string }[]): Promise<void> {
  for (const { href, publisher } of feeds) {
    const update = db.updateTable('feeds').set({ is_rated_adult: 1, is_adult: 1 });
    await update.where('rss_href', '=', href).where('publisher', '=', publisher).execute();
  }
}

const FEEDLESS_PUBLISHER_TTL_MS = 90 * DAY;
const ADULT_BUCKET_BITS = 31;

/** At least three accounts, and a third of all links: no single post or account can flag a publisher. */
const IS_LABELLED_ADULT = sql`(p.adult_links * 3 >= p.link_count
  and ((p.adult_voters & (p.adult_voters - 1)) & ((p.adult_voters & (p.adult_voters - 1)) - 1)) <> 0)`;

/** The search index orders feeds roughly by link count, so a feed is reindexed when that passes a power of two. */
const HAS_DOUBLED = sql`(p.link_count & ~feeds.link_count) > feeds.link_count`;

const COUNT_COLUMNS = [
  'link_count',
  'adult_links',
  'adult_voters',
  'sketch',
  'weekly_accounts',
  'trend',
  'trend_day',
] as const;
const COUNTS_UPDATE = Object.fromEntries(COUNT_COLUMNS.map((column) => [column, sql.ref(`excluded.${column}`)]));

type Publisher = Selectable<CrawlTables['publishers']>;

export const toEpochDay = (time: number) => Math.floor(time / DAY);

/** Only events that are new to the sketch count, so replaying a post or rerunning a list adds nothing. */
function applyLinkEvents(publisher: Publisher, events: readonly LinkEvent[], today: number): Publisher {
  const sketch = new AccountSketch(publisher.sketch, today);
  const previousLinkCount = sketch.countLinks();
  const updated = { ...publisher };
  for (const event of events) {
    if (!sketch.add(event) || !event.isAdult) continue;
    updated.adult_links += 1;
    updated.adult_voters |= 1 << (event.accountBucket % ADULT_BUCKET_BITS);
  }
  updated.link_count += sketch.countLinks() - previousLinkCount;
  const { accounts, trend } = sketch.trend();
  return { ...updated, sketch: String(sketch), weekly_accounts: accounts, trend, trend_day: accounts ? today : null };
}

async function saveCounts(tx: Db, publishers: Publisher[]): Promise<void> {
  const insert = tx.insertInto('publishers').values(publishers);
  await insert.onConflict((on) => on.column('key').doUpdateSet(COUNTS_UPDATE)).execute();
  await copyLinkCountsToFeeds(
    tx,
    publishers.map(({ key }) => key),
  );
}

/** Adds the links in `eventsByPublisher` to each publisher's counts. */
export async function addLinkCounts(
  tx: Db,
  eventsByPublisher: ReadonlyMap<string, readonly LinkEvent[]>,
  now: number,
): Promise<void> {
  const initialValues = { link_count: 0, first_seen: now, last_seen: now, adult_links: 0, adult_voters: 0 };
  for (const keys of splitIntoBatches([...eventsByPublisher.keys()].sort())) {
    // This also locks the rows, which other workers may be updating.
    const publishers = await tx
      .insertInto('publishers')
      .values(keys.map((key) => ({ key, ...initialValues })))
      .onConflict((on) => on.column('key').doUpdateSet({ last_seen: now }))
      .returningAll()
      .execute();
    await saveCounts(
      tx,
      publishers.map((publisher) =>
        applyLinkEvents(publisher, eventsByPublisher.get(publisher.key) ?? [], toEpochDay(now)),
      ),
    );
  }
}

/** Returns publishers whose trend was computed before today, because they have had no link since. */
export async function listPublishersWithStaleTrend(db: Db, now: number, limit: number): Promise<string[]> {
  const query = db.selectFrom('publishers').select('key').where('trend_day', '<', toEpochDay(now)).limit(limit);
  return (await query.execute()).map(({ key }) => key);
}

export async function recomputeTrends(tx: Db, keys: readonly string[], now: number): Promise<void> {
  for (const batch of splitIntoBatches(keys.toSorted())) {
    const lock = tx.updateTable('publishers').set({ trend_day: null }).where('key', 'in', batch);
    const recomputed = (await lock.returningAll().execute()).map((publisher) =>
      applyLinkEvents(publisher, [], toEpochDay(now)),
    );
    if (recomputed.length > 0) await saveCounts(tx, recomputed);
  }
}

/** Denormalizes publisher counts into `feeds`, so that the catalog can be sorted and filtered without a join. */
export async function copyLinkCountsToFeeds(db: Db, publishers: readonly string[]): Promise<void> {
  await executeInBatches(publishers, (keys) =>
    db
      .updateTable('feeds')
      .from('publishers as p')
      .set({
        // An imported feed may have a higher link count than its publisher.
        link_count: sql`case when p.link_count > feeds.link_count then p.link_count else feeds.link_count end`,
        needs_terms: sql`case when ${HAS_DOUBLED} then 1 else feeds.needs_terms end`,
        weekly_accounts: sql`p.weekly_accounts`,
        trend: sql`p.trend`,
        first_seen: sql`case when p.first_seen < feeds.first_seen then p.first_seen else feeds.first_seen end`,
        last_seen: sql`p.last_seen`,
        is_adult: sql`case when ${IS_LABELLED_ADULT} then 1 else feeds.is_rated_adult end`,
      })
      .whereRef('feeds.publisher', '=', 'p.key')
      .where('feeds.publisher', 'in', keys),
  );
}

export async function prunePublishers(db: Db, now: number): Promise<void> {
  await db
    .deleteFrom('publishers')
    .where('last_seen', '<', now - FEEDLESS_PUBLISHER_TTL_MS)
    .where((eb) =>
      eb.not(eb.exists(eb.selectFrom('feeds').select('id').whereRef('feeds.publisher', '=', 'publishers.key'))),
    )
    .execute();
}
