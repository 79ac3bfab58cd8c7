import { stat } from 'node:fs/promises';
import { UsageError } from '../../common/errors.js';
import { assertReplaceable } from '../../common/replace-file.js';
import { editOpml, type OutlineEdit } from '../../feed/opml/opml-editor.js';
import { parseOpml } from '../../feed/opml/opml-parser.js';
import { withFetcher } from '../../http/fetcher.js';
import { forEachBySite } from '../../polling/for-each-by-site.js';
import { writeOutputFile } from '../../sinks/stream.js';
import { createListEntry } from '../../sources/list/outline-entries.js';
import { parseUserUrl } from '../../url/user-input.js';
import { containsSecret } from '../../url/validate.js';
import { readAndParseList } from '../subscriptions/read-list.js';
import { checkFeed, type FeedCheck, type ListedSubscription } from './check-feed.js';
import { type CheckedEntry, createReport } from './report.js';
import type { RepairOptions, RepairResult } from './types.js';

const getFileStats = (path: string) => stat(path).catch(() => undefined);

async function assertValidOutput(path: string, out: string): Promise<void> {
  const [input, output] = await Promise.all([path, out].map(getFileStats));
  if (input && input.dev === output?.dev && input.ino === output.ino)
    throw new UsageError(`the output ${out} is the input file, which repair never changes; choose another path`);
  await assertReplaceable(out);
}

/** Returns the check of each distinct URL in `subscriptions`. */
async function checkFeeds(subscriptions: readonly ListedSubscription[], options: RepairOptions) {
  const distinct = new Map<string, ListedSubscription>();
  for (const subscription of subscriptions) distinct.getOrInsert(subscription.url, subscription);
  const checks = new Map<string, FeedCheck>();
  await withFetcher(options, (fetcher) =>
    forEachBySite(fetcher, [...distinct.values()], async (subscription) => {
      checks.set(subscription.url, await checkFeed(fetcher, subscription));
      options.onProgress?.(checks.size, distinct.size);
    }),
  );
  return checks;
}

function planEdit({ check, rawUrl }: CheckedEntry, dropDead = false): OutlineEdit | undefined {
  if (check.state === 'moved' || check.state === 'replaced') return { url: check.currentUrl };
  // A paid feed returns 404 while its subscription has lapsed, and its URL cannot be found again.
  const isDroppable = check.state === 'dead' && !containsSecret(new URL(parseUserUrl(rawUrl) as string));
  return dropDead && isDroppable ? 'remove' : undefined;
}

export async function repairOpml(path: string, options: RepairOptions = {}): Promise<RepairResult> {
  const { out, dropDead } = options;
  const { bytes, outlines } = await readAndParseList(path, (bytes) => ({ bytes, outlines: parseOpml(bytes) }));
  if (out !== undefined) await assertValidOutput(path, out);
  const listed = outlines
    .map((outline, index) => ({ ...createListEntry(outline), attributes: outline.attributes, index }))
    .filter(({ isFeed }) => isFeed);
  const checks = await checkFeeds(
    listed.map(({ rawUrl, siteUrl, attributes }) => ({
      url: rawUrl,
      siteHref: siteUrl,
      titles: [attributes.text, attributes.title],
    })),
    options,
  );
  const entries = listed.map((entry) => ({ ...entry, check: checks.get(entry.rawUrl) as FeedCheck }));
  const edits = new Map<number, OutlineEdit>();
  for (const entry of entries) {
    const edit = planEdit(entry, dropDead);
    if (edit) edits.set(entry.index, edit);
  }
  const { opml, editedIndexes } = editOpml(bytes, edits);
  // The list may contain secrets, so its copy gets the same permissions.
  if (out !== undefined) await writeOutputFile(out, opml, (await getFileStats(path))?.mode);
  return { opml, feeds: createReport(entries, editedIndexes, Date.now()) };
}
