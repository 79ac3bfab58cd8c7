import { DAY } from '../../common/time.js';
import type { ListEntry } from '../../sources/list/outline-entries.js';
import { redactUrl } from '../../url/redact.js';
import { parseUserUrl } from '../../url/user-input.js';
import { containsSecret } from '../../url/validate.js';
import { getFeedKey } from '../../url/variants.js';
import type { FeedCheck } from './check-feed.js';
import type { RepairedFeed } from './types.js';

export type CheckedEntry = ListEntry & { index: number; check: FeedCheck };

const SILENT_AFTER_MS = 365 * DAY;
/** A path segment that may be a token of a service that the URL filter does not know. */
const POSSIBLE_TOKEN = /(?=[\w-]{0,40}\d)[\w-]{12}/;

/** Omits credentials and the query, and also the path if it may be a secret. */
function formatReportUrl(rawUrl: string, isUnlisted: boolean): string {
  const href = parseUserUrl(rawUrl);
  if (!href) return '';
  const url = new URL(href);
  return redactUrl(href, { keepsPath: !isUnlisted && !containsSecret(url) && !POSSIBLE_TOKEN.test(url.pathname) });
}

/** Maps each duplicate to its original: the first entry of its feed, preferring one whose URL needed no repair. */
function findDuplicates(entries: readonly CheckedEntry[]): Map<CheckedEntry, CheckedEntry> {
  const originals = new Map<string, CheckedEntry>();
  const duplicates = new Map<CheckedEntry, CheckedEntry>();
  const getRank = ({ check }: CheckedEntry) => Number(check.state !== 'fine');
  for (const entry of entries.toSorted((a, b) => getRank(a) - getRank(b))) {
    if ('failure' in entry.check) continue;
    const original = originals.getOrInsert(getFeedKey(entry.check.currentUrl), entry);
    if (original !== entry) duplicates.set(entry, original);
  }
  return duplicates;
}

/** Returns the result of each of `entries`, without secrets. */
export function createReport(
  entries: readonly CheckedEntry[],
  editedIndexes: ReadonlySet<number>,
  now: number,
): RepairedFeed[] {
  const duplicates = findDuplicates(entries);
  return entries.map((entry): RepairedFeed => {
    const { line, name, rawUrl, check } = entry;
    if ('failure' in check) {
      const reason = `${check.failure.cause}: ${check.failure.reason}`;
      const url = formatReportUrl(rawUrl, false);
      return { line, name, url, result: check.state, reason, isDropped: editedIndexes.has(entry.index) };
    }
    const { state, currentUrl, title, latestItem, isUnlisted } = check;
    const original = duplicates.get(entry);
    const silentSince = latestItem && now - Date.parse(latestItem) > SILENT_AFTER_MS ? latestItem : undefined;
    return {
      line,
      name,
      url: formatReportUrl(rawUrl, isUnlisted),
      result: original ? 'duplicate' : state === 'fine' && silentSince ? 'silent' : state,
      newUrl: state === 'fine' ? undefined : formatReportUrl(currentUrl, isUnlisted),
      newTitle: (state === 'replaced' && title) || undefined,
      duplicateOfLine: original?.line,
      silentSince,
    };
  });
}
