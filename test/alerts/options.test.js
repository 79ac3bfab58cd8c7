import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { alerts } from '../../src/alerts/index.js';
import { DAY } from '../../src/common/time.js';
import { createEntry, describeOnBothEngines, getFeedUrl } from '../catalog/helpers.js';
import { createTempDirectory, runFountain } from '../support/command.js';
import { waitUntil } from '../support/http.js';
import { createRssResponse, startMockWeb } from '../support/mock-web.js';

const FEED_URL = getFeedUrl('a');
const createItem = (title, ageDays) => ({
  title,
  link: `http://pages.example/${ageDays}`,
  extra: `<pubDate>${new Date(Date.now() - ageDays * DAY).toUTCString()}</pubDate>`,
});
const PAGES = {
  [FEED_URL]: createRssResponse('A', {
    items: [createItem('Ferry strike', 1), createItem('Rail strike', 30), createItem('Budget', 2)],
  }),
  'http://pages.example/1': '<p>No boats</p>',
  'http://pages.example/30': '<p>No trains</p>',
  'http://pages.example/2': '<p>Taxes</p><aside>Ferry strike</aside>',
};

function writeList() {
  const file = join(createTempDirectory(), 'feeds.txt');
  writeFileSync(file, FEED_URL);
  return file;
}

test('--phrase, --since 7d and --no-pages report recent entries with one request', async () => {
  const web = await startMockWeb(PAGES);
  const flags = ['--phrase', 'STRIKE', '--phrase', 'taxes', '--since', '7d', '--no-pages', '--once', '--json'];
  const args = ['alerts', writeList(), ...flags, '--state-dir', createTempDirectory(), ...web.flags];
  const { stdout } = await runFountain(args, { env: web.env });
  expect(JSON.parse(stdout)).toMatchObject({ title: 'Ferry strike', pattern: '"STRIKE" OR "taxes"' });
  expect(web.getFetchedUrls()).toEqual([FEED_URL]);
});

test('runs with different patterns watch one list at the same time, at their interval', async () => {
  const web = await startMockWeb(PAGES);
  const [file, stateDir, abortController] = [writeList(), createTempDirectory(), new AbortController()];
  const titles = [[], []];
  const runs = ['Ferry', ['Rail', 'Taxes']].map((pattern, index) =>
    alerts(file, {
      ...web.options,
      stateDir,
      pattern,
      intervalMs: 50,
      signal: abortController.signal,
      printers: [({ title }) => titles[index].push(title)],
    }),
  );
  await waitUntil(() => {
    expect(web.getFetchedUrls().filter((url) => url === FEED_URL).length).toBeGreaterThan(6);
    expect(titles.flat()).toHaveLength(3);
  });
  abortController.abort();
  await Promise.all(runs);
  expect(titles.map((list) => list.sort())).toEqual([['Ferry strike'], ['Budget', 'Rail strike']]);
});

describeOnBothEngines('alerts from the catalog', (createTestCatalog) => {
  test('watch the feeds that match the filter, and report each entry once', async () => {
    const catalog = await createTestCatalog();
    await catalog.save(createEntry('a', { language: 'de' }), createEntry('b', { language: 'fr' }));
    const web = await startMockWeb(PAGES);
    const options = {
      ...catalog.storeOptions,
      ...web.options,
      phrases: ['rail'],
      pages: false,
      once: true,
      printers: [() => {}],
    };
    const runAlerts = (language) => alerts(undefined, { ...options, fromCatalog: { language } });
    expect(await runAlerts('de')).toMatchObject({ outlines: 1, reports: 1 });
    expect(await runAlerts('de')).toMatchObject({ reports: 0 });
    await expect(runAlerts('ja')).rejects.toThrow('no feed in the catalog matches');
  });
});
