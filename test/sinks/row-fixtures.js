import { createUnfetchedRow } from '../../src/feed/row.js';

export const createFeedHref = (n) => `https://site${n}.example/feed`;

export function createRow(n, overrides = {}) {
  return {
    ...createUnfetchedRow(createFeedHref(n)),
    language: 'de',
    title: `Café "${n}"`,
    subtitle: 'One, two; three',
    site_href: `https://site${n}.example/`,
    tags: ['news', 'a "b"'],
    updated_text: '1709647200',
    updated: '2024-03-05T14:00:00.000Z',
    entry_count: 12,
    status_code: '200',
    fetched: '2024-03-25T08:30:00.000Z',
    ...overrides,
  };
}

export async function collectBatches(batches) {
  const items = [];
  for await (const batch of batches) items.push(...batch);
  return items;
}
