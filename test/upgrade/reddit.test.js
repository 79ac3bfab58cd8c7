import { expect, test } from 'vitest';
import { crawl } from '../../src/crawl/crawl.js';
import { removeRedditFeeds } from '../../src/store/migrations/reddit.js';
import { createEmptyDatabase, describeOnBothEngines, openTestStore } from '../store/engines.js';
import { createRssResponse, startMockWeb } from '../support/mock-web.js';
import { describeWith } from '../support/servers.js';

const REMOVED = ['http://reddit.com/user/ann/.rss', 'https://www.reddit.com/r/moths/.rss'];
const KEPT = ['https://notreddit.com/feed', 'https://site.example/www.reddit.com/feed'];

/** Inserts rows as an earlier release wrote them, since the URL filter now rejects them. */
async function insertFeeds(tx, hrefs) {
  const counters = [
    'article_at',
    'checked_at',
    'added_at',
    'is_rated_adult',
    'first_seen',
    'needs_terms',
    'needs_language',
  ];
  const defaults = { kind: 'social', state: 'unfetched', ...Object.fromEntries(counters.map((name) => [name, 0])) };
  await tx
    .insertInto('feeds')
    .values(hrefs.map((rss_href) => ({ ...defaults, rss_href })))
    .execute();
}

const listColumn = async (db, table, column) =>
  (await db.selectFrom(table).select(column).orderBy(column).execute()).map((row) => row[column]);

describeOnBothEngines("the removal of Reddit's feeds", (createStoreOptions) => {
  test('deletes their rows and pending output, and records removals', async () => {
    const store = await openTestStore(await createStoreOptions());
    await store.transaction(async (tx) => {
      await insertFeeds(tx, [...REMOVED, ...KEPT]);
      const keys = [`unread ${REMOVED[0]}`, 'reddit.com/r/moths/.rss', 'notreddit.com/feed'];
      await tx
        .insertInto('outbox')
        .values(keys.map((key) => ({ output: 'tsv:a', key, payload: '{}' })))
        .execute();
      await removeRedditFeeds(tx, store.engine.name);
      expect(await listColumn(tx, 'feeds', 'rss_href')).toEqual(KEPT);
      expect(await listColumn(tx, 'removals', 'rss_href')).toEqual(REMOVED);
      expect(await listColumn(tx, 'outbox', 'key')).toEqual(['notreddit.com/feed']);
    });
  });

  describeWith('postgres', 'with a table', () => {
    test('the next crawl deletes them from rss_feeds', async () => {
      const [storeOptions, database] = [await createStoreOptions(), await createEmptyDatabase()];
      const web = await startMockWeb({ [KEPT[0]]: createRssResponse('Kept') });
      const options = { ...web.options, ...storeOptions, postgres: database.url };
      await crawl({ ...options, links: [KEPT[0]] });
      await database.query('INSERT INTO rss_feeds (rss_href) SELECT unnest($1::text[])', [REMOVED]);
      const store = await openTestStore(storeOptions);
      await store.transaction(async (tx) => {
        await insertFeeds(tx, REMOVED);
        await removeRedditFeeds(tx, store.engine.name);
      });
      await crawl({ ...options, links: [] });
      expect(await database.query('SELECT rss_href FROM rss_feeds')).toEqual([{ rss_href: KEPT[0] }]);
    });
  });
});
