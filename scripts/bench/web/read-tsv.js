// Reads a tool's TSV, with none of Fountain's own code.
import { existsSync, readFileSync } from 'node:fs';

const COLUMNS =
  'rss_href language title subtitle site_href tags sy_updateperiod sy_updatefrequency updated_text updated latest_article_published_text latest_article_published entry_count status_code fetched exception_class exception_text'.split(
    ' ',
  );

/** Whether Postgres would accept the typed columns. */
function isLoadable({ tags, entry_count, updated, latest_article_published, fetched }) {
  try {
    JSON.parse(tags || '[]');
  } catch {
    return false;
  }
  return (
    /^\d*$/.test(entry_count) &&
    [updated, latest_article_published, fetched].every((time) => /^(\d{4}-\d\d-\d\d[T ]\d.*)?$/.test(time))
  );
}

/**
 * Parses `file` as Postgres's `copy … with delimiter E'\t' csv` does. `broken` counts the rows that it would reject.
 */
export function readRows(file) {
  const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const records = [[]];
  let end = 0;
  for (const match of text.matchAll(/(?:"((?:[^"]|"")*)"|([^\t\r\n]*))(\t|\r?\n)/gy)) {
    records.at(-1).push(match[1]?.replaceAll('""', '"') ?? match[2].replaceAll('"', '')); // Postgres drops bare quotes
    if (match[3] !== '\t') records.push([]);
    end = match.index + match[0].length;
  }
  const isTruncated = records.pop().length > 0 || end < text.length;
  const completeRecords = records.filter(
    (fields) => fields.length === COLUMNS.length && !fields.join('').includes('\0'),
  );
  const rows = completeRecords
    .map((fields) => Object.fromEntries(COLUMNS.map((name, n) => [name, fields[n]])))
    .filter(isLoadable);
  return {
    rows,
    live: rows.filter((row) => !row.exception_class),
    broken: records.length - rows.length + Number(isTruncated),
  };
}
