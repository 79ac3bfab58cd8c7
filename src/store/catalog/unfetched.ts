import { splitIntoBatches } from '../batches.js';
import type { Db } from '../store.js';
import type { CatalogEntry } from './feeds.js';
import { getRemovalsByUrl } from './removals.js';

/**
 * Adds advertised feeds without fetching them, skipping any with a URL variant in the catalog or its removals. Returns
 * the added URLs. Writes few columns, since an archive yields millions of such feeds.
 */
export async function addUnfetchedFeeds(
  db: Db,
  entries: readonly CatalogEntry[],
  getUrlVariants: (href: string) => string[],
  now: number,
): Promise<string[]> {
  const added: string[] = [];
  for (const batch of splitIntoBatches(entries)) {
    const urlVariants = batch.map(({ row }) => [row.rss_href, ...getUrlVariants(row.rss_href)]);
    const hrefs = urlVariants.flat();
    const stored = await db.selectFrom('feeds').select('rss_href').where('rss_href', 'in', hrefs).execute();
    const known = new Set([...stored.map(({ rss_href }) => rss_href), ...(await getRemovalsByUrl(db, hrefs)).keys()]);
    const rows = batch
      .filter(({ row }, index) => !urlVariants[index]?.some((href) => known.has(href)) && known.add(row.rss_href))
      .map(({ row, kind, publisher, isRatedAdult, discoveredVia }) => ({
        rss_href: row.rss_href,
        title: row.title,
        site_href: row.site_href,
        publisher: publisher ?? null,
        discovered_via: discoveredVia ?? null,
        kind,
        state: 'unfetched' as const,
        article_at: 0,
        checked_at: 0,
        added_at: now,
        first_seen: now,
        is_rated_adult: Number(isRatedAdult),
        is_adult: Number(isRatedAdult),
        needs_terms: 1,
        needs_language: Number(row.title !== null),
      }));
    if (rows.length === 0) continue;
    await db
      .insertInto('feeds')
      .values(rows)
      .onConflict((on) => on.doNothing())
      .execute();
    added.push(...rows.map(({ rss_href }) => rss_href));
  }
  return added;
}
