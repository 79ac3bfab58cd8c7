// Crawls each synthetic site in test/cases and compares the rows with the expected ones.
import { globSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { crawlRows, startSite } from './crawl-case.js';

const CASES_DIRECTORY = new URL('../cases/', import.meta.url);

for (const name of globSync('*/*.json', { cwd: CASES_DIRECTORY })) {
  const { id, input, responses, expect: expected } = JSON.parse(readFileSync(new URL(name, CASES_DIRECTORY), 'utf8'));
  test(id, async () => {
    const rows = await crawlRows(await startSite(responses), input);
    const live = rows.filter((row) => !row.exception_class);
    expect(live).toHaveLength(expected.feeds.length);
    for (const feed of expected.feeds) expect(live.find((row) => row.rss_href === feed.rss_href)).toMatchObject(feed);
  });
}
