import type { FeedRow } from '../../feed/model.js';
import { type FeedAttributes, OpmlWriter } from '../../feed/opml/opml-writer.js';
import { splitIntoBatches } from '../../store/batches.js';
import type { Encoder } from './format-types.js';

export const OPML_FIELDS = ['rss_href', 'title', 'subtitle', 'site_href', 'language'] as const;

export function toOutline(feed: Pick<FeedRow, (typeof OPML_FIELDS)[number]>): FeedAttributes {
  const { rss_href, title, subtitle, site_href, language } = feed;
  return { title, xmlUrl: rss_href, htmlUrl: site_href, description: subtitle, language };
}

/** Feeds without a folder are written first. A feed in several folders is listed in each. */
export function createOpmlEncoder(): Encoder {
  const writer = new OpmlWriter();
  const idsByFolder = new Map<string, number[]>();
  return {
    start: writer.formatHeader('Feeds from Fountain'),
    add(feeds) {
      let text = '';
      for (const feed of feeds) {
        if (!feed.folders?.length) text += writer.formatFeed(toOutline(feed));
        for (const folder of feed.folders ?? []) idsByFolder.getOrInsertComputed(folder, () => []).push(feed.id);
      }
      return text;
    },
    async *end(read) {
      // Sorting with a trailing slash keeps subfolders next to their parent.
      const folders = [...idsByFolder].sort(([a], [b]) => (`${a}/` < `${b}/` ? -1 : 1));
      const folderEntries = folders.flatMap(([folder, ids]) => {
        const path = folder.split('/');
        return ids.map((id) => ({ id, path }));
      });
      for (const batch of splitIntoBatches(folderEntries)) {
        const outlines = new Map((await read(batch.map(({ id }) => id))).map((feed) => [feed.id, toOutline(feed)]));
        const formatOutline = (outline: FeedAttributes | undefined, path: string[]) =>
          outline ? writer.formatFeed(outline, path) : '';
        yield batch.map(({ id, path }) => formatOutline(outlines.get(id), path)).join('');
      }
      yield writer.formatFooter();
    },
  };
}
