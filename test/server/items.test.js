import { expect, test } from 'vitest';
import { parseFeed } from '../../src/feed/parse/parse-feed.js';
import { addFeeds, processFeeds } from '../../src/follow/index.js';
import { createRss, createStoreOptions, startSite } from '../follow/follow-helpers.js';
import { startTestServer } from './helpers.js';

test('the archive is served to the owner as pages, day counts and feeds, and to no one else', async () => {
  const storeOptions = await createStoreOptions();
  const items = ['01', '02', '03'].map((day) => ({
    name: day,
    date: `2026-03-${day}T12:00Z`,
    text: 'Tides &amp;lt;3',
  }));
  const site = await startSite({ '/feed?key=secret': createRss(items) });
  await addFeeds([site.url('/feed?key=secret')], storeOptions);
  await processFeeds({ ...storeOptions, once: true, archive: true });
  const server = await startTestServer({ storeOptions });

  const firstPage = await server.json('/api/items?search=tide&limit=2');
  expect(firstPage.items).toMatchObject([{ title: '03', passage: 'Tides <3' }, { title: '02' }]);
  expect(await server.json(`/api/items?search=tide&cursor=${firstPage.next}`)).toMatchObject({
    items: [{ title: '01' }],
    next: null,
  });
  expect(await server.json('/api/items/days?until=2026-03-02')).toEqual({ days: [{ day: '2026-03-01', count: 1 }] });
  for (const extension of ['xml', 'atom', 'json']) {
    const body = await (
      await server.getPublic(`/api/items.${extension}?since=2026-03-02&token=${server.token}`)
    ).text();
    expect(parseFeed(Buffer.from(body), {}).feed.items.map(({ title }) => title)).toEqual(['03', '02']);
    expect([body.includes('secret'), body.includes(server.token)]).toEqual([false, false]);
  }
  for (const query of ['since=lately', 'sort=oldest', 'cursor=x', 'limit=101', 'search=%3F'])
    expect((await server.get(`/api/items?${query}`)).status, query).toBe(400);
  for (const suffix of ['', '/days', '.xml', '.atom', '.json', '?token=wrong'])
    expect((await server.getPublic(`/api/items${suffix}`)).status, suffix).toBe(401);
});
