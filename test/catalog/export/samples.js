import { DuckDBInstance } from '@duckdb/node-api';
import { createEntry, FAILED_COLUMNS, getIsoDaysAgo } from '../helpers.js';

export const STARS = {
  ...createEntry('stars', {
    title: 'Night "sky" \u{1f52d}',
    subtitle: '=1+1, and \\N',
    language: 'en-GB',
    tags: ['Space', 'C++'],
    latest_article_published: '2026-12-24T18:00:00.123Z',
    latest_article_published_text: '1798135200',
    headlines: [
      { title: 'First light', link: 'https://stars.example/1', published: '2026-12-24T18:00:00.123Z' },
      { title: 'No link, no date' },
    ],
  }),
  format: 'atom',
  postsPerWeek: 1.5,
};
export const SAMPLES = [
  STARS,
  createEntry('adult', { title: 'Night life', isRatedAdult: true, kind: 'video', tags: [], fetched: getIsoDaysAgo(2) }),
  createEntry('dead', FAILED_COLUMNS),
];

/** Returns the rows of `sql` with JSON values. */
export async function queryDuckDb(sql) {
  const database = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  try {
    return (await (await database.connect()).runAndReadAll(sql)).getRowObjectsJson();
  } finally {
    database.closeSync();
  }
}
