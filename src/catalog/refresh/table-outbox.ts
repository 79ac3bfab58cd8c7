// Enqueues the changes of a refresh for the table `rss_feeds`.

import { MINUTE } from '../../common/time.js';
import { isPlatformFeed } from '../../discovery/platforms.js';
import { getCheckpointKey } from '../../queue/outbox-relay.js';
import type { FeedFilter } from '../../search/filter.js';
import type { TableChange } from '../../sinks/postgres/changes.js';
import type { Sink } from '../../sinks/sink.js';
import { splitIntoBatches } from '../../store/batches.js';
import { getFeedsByUrl, isDisallowedByRobots } from '../../store/catalog/feeds.js';
import { listUrlsDisallowedSince } from '../../store/catalog/refresh.js';
import { iterateRemovals, type Removal } from '../../store/catalog/removals.js';
import { addToOutbox } from '../../store/queue/outbox.js';
import { readSetting, readSettings, writeSetting } from '../../store/queue/settings.js';
import type { Db, Store } from '../../store/store.js';
import type { RowFilters } from '../output/output-candidates.js';
import { createRowFilter, type RowFilter } from '../output/row-filter.js';
import { FILTERS_KEY_PREFIX } from '../output/row-sinks.js';

const SINK_ID_SUFFIX = ' (refresh)';
/** A removal's timestamp precedes its commit, which may happen after another process has read the removals. */
const COMMIT_LAG_MS = MINUTE;

/** Opens the `rss_feeds` sink with its own id, so that a refresh and a crawl do not share an outbox. */
export async function openRefreshSink(url: string, onNotice?: (text: string) => void): Promise<Sink<TableChange>> {
  const table = await (await import('../../sinks/postgres/sink.js')).openPostgresRowSink(url, { onNotice });
  return Object.assign(table, { id: table.id + SINK_ID_SUFFIX });
}

/** Returns the filters of the crawl that writes to `table`. Without one, it may hold rows of any crawl's TSV file. */
async function getCrawlFilters(db: Db, table: string): Promise<RowFilters[] | 'unknown'> {
  const byOutput = await readSettings<RowFilters>(db, FILTERS_KEY_PREFIX);
  const tableFilters = byOutput.get(table);
  if (tableFilters) return [tableFilters];
  if (await readSetting(db, getCheckpointKey(table))) return 'unknown';
  return [...byOutput].flatMap(([output, filters]) => (output.startsWith('tsv:') ? [filters] : []));
}

export class TableOutbox {
  readonly #output: string;
  readonly #filter: FeedFilter;
  readonly #rowFilters = new Map<string, RowFilter>();

  constructor(output: string, filter: FeedFilter = {}) {
    this.#output = output;
    this.#filter = filter;
  }

  /** Enqueues `removals` and the catalog's rows for `hrefs`. */
  async add(tx: Db, hrefs: readonly string[], removals: readonly Removal[]): Promise<void> {
    const feeds = await getFeedsByUrl(tx, [...hrefs, ...removals.flatMap(({ movedTo }) => movedTo ?? [])]);
    const insertableUrls = await this.#findInsertableUrls(tx, [...feeds.keys()]);
    function getRowChange(href: string) {
      const feed = feeds.get(href);
      const forbiddenAt = feed && isDisallowedByRobots(feed.row) ? feed.checkedAt : undefined;
      return feed && { ...feed.row, forbiddenAt, isUpdateOnly: !insertableUrls.has(href) || undefined };
    }
    const changes = removals.map(({ href, movedTo, checkedAt }): TableChange => {
      const successor = movedTo ? getRowChange(movedTo) : undefined;
      return successor
        ? { ...successor, movedFrom: href, movedAt: checkedAt }
        : { rss_href: href, removedAt: checkedAt };
    });
    await addToOutbox(tx, this.#output, [...changes, ...hrefs.flatMap((href) => getRowChange(href) ?? [])]);
  }

  /** Enqueues the removals and robots.txt disallows that other commands have recorded since the last call. */
  async addMissedChanges(store: Store): Promise<void> {
    const [key, now] = [`removals sent to ${this.#output}`, Date.now()];
    const since = (await store.execute((db) => readSetting<number>(db, key))) ?? 0;
    for await (const removals of iterateRemovals(store)) {
      const unsent = removals.filter(({ checkedAt }) => checkedAt > since);
      if (unsent.length > 0) await store.transaction((tx) => this.add(tx, [], unsent));
    }
    for (const hrefs of splitIntoBatches(await store.execute((db) => listUrlsDisallowedSince(db, since)), 5000)) {
      await store.transaction((tx) => this.add(tx, hrefs, []));
    }
    await store.transaction((tx) => writeSetting(tx, key, now - COMMIT_LAG_MS));
  }

  /** Returns the `hrefs` that match every filter, so that a refresh inserts no row that a crawl filtered out. */
  async #findInsertableUrls(db: Db, hrefs: readonly string[]): Promise<Set<string>> {
    const crawlFilters = await getCrawlFilters(db, this.#output.slice(0, -SINK_ID_SUFFIX.length));
    if (crawlFilters === 'unknown' || crawlFilters.some(({ onePerSite }) => onePerSite)) return new Set();
    let matchingUrls = crawlFilters.some(({ platforms }) => platforms === false)
      ? hrefs.filter((href) => !isPlatformFeed(href))
      : hrefs;
    for (const filter of [this.#filter, ...crawlFilters]) {
      const key = JSON.stringify(filter);
      const rowFilter = this.#rowFilters.get(key) ?? (await createRowFilter(filter));
      this.#rowFilters.set(key, rowFilter);
      matchingUrls = [...(await rowFilter(db, matchingUrls))];
    }
    return new Set(matchingUrls);
  }
}
