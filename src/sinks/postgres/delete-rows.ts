import { PostgresConnector } from '../../store/postgres/connector.js';
import { ACQUIRE_LOCK, BEGIN, openTable, scanRows, withConnection } from './table.js';
import { applyRemovals, TOMBSTONE_PRIVILEGE_WARNING } from './tombstones.js';

type FeedUrls = { rss_href: string; site_href: string | null };

/**
 * Deletes from `rss_feeds` the feeds in `hrefs` and those for which `shouldDelete` is true, and writes tombstones so
 * that an old file cannot restore them. Returns the deleted row count.
 */
export function deleteRows(
  url: string,
  hrefs: ReadonlySet<string>,
  shouldDelete: (row: FeedUrls) => boolean,
  { signal, onNotice }: { signal?: AbortSignal; onNotice?: (text: string) => void },
): Promise<number> {
  const server = new PostgresConnector(url);
  return withConnection(server, signal, async (client) => {
    const table = await openTable(server, client);
    const matchedHrefs: string[] = [];
    await client.query(`${BEGIN}; ${ACQUIRE_LOCK}`);
    for await (const rows of scanRows<FeedUrls>('rss_feeds', 'site_href', (text) => client.query(text))) {
      for (const row of rows) if (hrefs.has(row.rss_href) || shouldDelete(row)) matchedHrefs.push(row.rss_href);
    }
    const removedAt = Date.now();
    const areTombstonesWritten = await applyRemovals(
      table,
      [...new Set([...hrefs, ...matchedHrefs])].map((rss_href) => ({ rss_href, removedAt })),
    );
    await client.query('COMMIT');
    if (!areTombstonesWritten) onNotice?.(TOMBSTONE_PRIVILEGE_WARNING);
    return matchedHrefs.length;
  });
}
