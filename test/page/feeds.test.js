import { describe, expect, test } from 'vitest';
import {
  createCatalog,
  createEntry,
  describeOnBothEngines,
  FAILED_COLUMNS,
  getFeedUrl,
  getIsoDaysAgo,
} from '../catalog/helpers.js';
import { saveCrawlProgress, startTestServer } from '../server/helpers.js';
import { describeWith } from '../support/servers.js';
import { expectPolled, openCatalogPage, setUpBrowser } from './browser.js';

const MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
const SCRIPT_URL = 'javascript:document.title=1';
const FEEDS = [
  createEntry('adult', { title: 'Night life', isRatedAdult: true }),
  createEntry('garten', { title: 'Gartenfunk', language: 'de-AT', kind: 'podcast', tags: ['Plants'] }),
  createEntry('stars', {
    title: 'Night sky',
    tags: ['Space'],
    headlines: [{ title: 'First light', link: 'https://stars.example/1' }],
  }),
];
const TOPICS = [
  createEntry('comets', { title: 'Comets and telescopes' }),
  createEntry('scopes', { title: 'Telescopes for beginners' }),
  createEntry('bread', { title: 'Sourdough bread' }),
];

function definePageTests(newCatalog, openPage) {
  const open = async (feeds, options) => openCatalogPage(openPage, feeds, { catalog: await newCatalog(), ...options });

  test('search, details and tags work by keyboard alone', async () => {
    const { page, getTitles } = await open(FEEDS);
    await page.keyboard.type('/nig');
    await expectPolled(getTitles).toEqual(['Night sky']);
    for (const key of ['ArrowDown', 'Enter']) await page.keyboard.press(key);
    expect(await page.getByRole('link', { name: 'First light' }).getAttribute('href')).toBe('https://stars.example/1');
    for (const key of ['Tab', 'Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
    await expectPolled(() => page.url()).toMatch(/\/\?tag=Space$/);
  });

  test('filters are read from the URL, and adult feeds are hidden by default', async () => {
    const { page, getTitles } = await open(FEEDS, { path: '/?language=de&kind=podcast' });
    expect(await getTitles()).toEqual(['Gartenfunk']);
    for (const name of ['Language', 'Kind']) await page.getByRole('combobox', { name }).selectOption('');
    await expectPolled(getTitles).toEqual(['Gartenfunk', 'Night sky']);
    await page.getByLabel('Show adult').check();
    await expectPolled(getTitles).toEqual(['Night life', 'Gartenfunk', 'Night sky']);
  });

  test('the downloads contain the search results, and their links show the feed count', async () => {
    const { downloadFeedUrls, createTextGetter } = await open(
      [...FEEDS, createEntry('dead', { ...FAILED_COLUMNS, title: 'Night owl' })],
      {
        path: '/?search=night',
      },
    );
    await expectPolled(createTextGetter('#opml')).toBe('OPML (1 feed, without 1 that failed)');
    expect([await createTextGetter('#csv')(), await createTextGetter('#count')()]).toEqual([
      'CSV (2 feeds)',
      '2 feeds',
    ]);
    expect(await downloadFeedUrls('OPML')).toEqual([getFeedUrl('stars')]);
    expect(await downloadFeedUrls('CSV')).toEqual([getFeedUrl('stars'), getFeedUrl('dead')]);
  });

  test('feeds selected in several searches download as one OPML file', async () => {
    const { page, search, downloadFeedUrls, getTitles } = await open([...FEEDS, ...TOPICS], { path: '/?search=bread' });
    await page.getByLabel('Select Sourdough bread').check();
    await search('sky');
    await expectPolled(getTitles).toEqual(['Night sky']);
    await page.getByLabel('Select Night sky').check();
    await page.reload();
    expect(await page.getByLabel('Select Night sky').isChecked()).toBe(true);
    expect(await downloadFeedUrls('Download them')).toEqual([getFeedUrl('bread'), getFeedUrl('stars')]);
    await page.getByRole('button', { name: 'Clear' }).click();
    expect([
      await page.getByLabel('Select Night sky').isChecked(),
      await page.locator('#selection').isVisible(),
    ]).toEqual([false, false]);
  });

  test('a card links to similar feeds, and copies its URL', async () => {
    const { page, getTitles } = await open(TOPICS, {
      path: '/?search=comets',
      permissions: ['clipboard-read', 'clipboard-write'],
    });
    await page.getByRole('button', { name: 'Similar' }).click();
    await expectPolled(getTitles).toEqual(['Telescopes for beginners']);
    await page.getByRole('button', { name: 'Copy URL' }).click();
    await expectPolled(() => page.evaluate(() => navigator.clipboard.readText())).toBe(getFeedUrl('scopes'));
    await page.getByRole('button', { name: /^Remove: Similar to/ }).click();
    await expectPolled(getTitles).toHaveLength(3);
  });

  test('a dropped OPML file of any length gives suggestions', async () => {
    const { page, getTitles, downloadFeedUrls, createTextGetter } = await open(TOPICS, { expectsFailedRequests: true });
    const hrefs = [getFeedUrl('comets'), ...Array.from({ length: 600 }, (_, index) => `https://unknown${index}.test/`)];
    const dropFile = async (text) => {
      const dataTransfer = await page.evaluateHandle((content) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([content], 'mine.opml'));
        return transfer;
      }, text);
      await page.dispatchEvent('main', 'drop', { dataTransfer });
    };
    await dropFile('a shopping list');
    await expectPolled(createTextGetter('#errors')).toContain('mine.opml: Not an OPML file');
    await dropFile(
      `<opml><body>${hrefs.map((href) => `<outline text="Telescopes" xmlUrl="${href}"/>`).join('')}</body></opml>`,
    );
    await expectPolled(getTitles).toEqual(['Telescopes for beginners']);
    expect([await createTextGetter('#chips')(), await createTextGetter('#errors')()]).toEqual([
      'Like the 601 feeds in mine.opml×',
      '',
    ]);
    expect(await downloadFeedUrls('OPML')).toEqual([getFeedUrl('scopes')]);
    await page.goBack();
    await expectPolled(getTitles).toHaveLength(3);
  });

  test('Back and Forward step through searches and tags', async () => {
    const { page, getTitles, search } = await open([...FEEDS, ...TOPICS]);
    const steps = [
      ['', '', 5],
      ['?search=telescopes', 'telescopes', 2],
      ['?search=sky', 'sky', 1],
      ['?tag=Space', '', 1],
    ];
    const getPageState = async () => [
      new URL(page.url()).search,
      await page.getByRole('searchbox').inputValue(),
      (await getTitles()).length,
    ];
    for (const step of steps.slice(1, 3)) {
      await search(step[1]);
      await expectPolled(getPageState).toEqual(step);
    }
    await page.locator('summary').click();
    await page.getByRole('button', { name: 'Space' }).click();
    await expectPolled(getPageState).toEqual(steps[3]);
    for (const [method, step] of [
      ['goBack', 2],
      ['goBack', 1],
      ['goBack', 0],
      ['goForward', 1],
    ]) {
      await page[method]();
      await expectPolled(getPageState).toEqual(steps[step]);
    }
  });

  test('a filter never widens a search, and a notice reports hidden unfetched feeds', async () => {
    const unfetched = { fetched: null, entry_count: null, status_code: null };
    const feeds = [createEntry('a', { ...unfetched, title: 'Car talk' }), createEntry('b', { title: 'Cartoons' })];
    const { page, getTitles, createTextGetter } = await open(feeds, { path: '/?search=car' });
    expect(await getTitles()).toEqual(['Car talk']);
    await page.getByLabel('Live only').check();
    await expectPolled(createTextGetter('#notices')).toMatch(/hide 1 feed .*fountain refresh/);
    expect([await getTitles(), await createTextGetter('#count')()]).toEqual([[], 'No feed matches.']);
  });

  test('URL values that are not among the options are preserved, and languages are sorted', async () => {
    const createDatedEntry = (name, language, days) =>
      createEntry(name, { title: name, language, latest_article_published: getIsoDaysAgo(days) });
    const feeds = [
      createDatedEntry('a', 'de', 60),
      createDatedEntry('b', 'de', 200),
      createDatedEntry('c', 'sv', 1),
      createDatedEntry('d', 'sv', 1),
      createDatedEntry('e', 'sq', 1),
    ];
    const { page, getTitles } = await open(feeds, { path: '/?activeWithin=3mo&language=de-AT' });
    expect(await getTitles()).toEqual(['a']);
    await page.getByLabel('Live only').check();
    await expectPolled(() => new URL(page.url()).search).toBe('?live=true&language=de-AT&activeWithin=3mo');
    const getLanguageOptions = () => page.locator('#language option').allTextContents();
    await expectPolled(getLanguageOptions).toEqual([
      'Any language',
      'Albanian',
      'Austrian German',
      'German',
      'Swedish',
    ]);
  });

  test('paging shows every match once while their ranks change', async () => {
    const { catalog, page, getTitles } = await open(Array.from({ length: 60 }, (_, index) => createEntry(`n${index}`)));
    for (const expectedCount of [50, 60]) {
      await catalog.store.db
        .updateTable('feeds')
        .set((eb) => ({ link_count: eb('id', '*', expectedCount) }))
        .execute();
      await page.getByRole('button', { name: 'Show more' }).click();
      await expectPolled(getTitles).toHaveLength(expectedCount);
    }
    expect(new Set(await getTitles()).size).toBe(60);
    expect(await page.locator('#more').isHidden()).toBe(true);
  });

  test("a feed's text and URLs are never interpreted as markup", async () => {
    const texts = { title: MARKUP, subtitle: MARKUP, language: MARKUP, tags: [MARKUP], site_href: SCRIPT_URL };
    const { page, getTitles } = await open([
      createEntry('a', { ...texts, headlines: [{ title: MARKUP, link: SCRIPT_URL }] }),
      createEntry('b', { ...FAILED_COLUMNS, rss_href: SCRIPT_URL, exception_class: MARKUP, exception_text: MARKUP }),
    ]);
    expect((await getTitles()).sort()).toEqual([MARKUP, SCRIPT_URL]);
    for (const summary of await page.locator('summary').all()) await summary.click();
    await expectPolled(() => page.locator('.facts').count()).toBe(2);
    await expectPolled(() => page.locator('#failures').textContent()).toContain(MARKUP);
    expect(await page.locator('#results a').allTextContents()).toEqual([getFeedUrl('a')]);
    expect(await page.locator('main img, aside img, body script').count()).toBe(0);
    expect(await page.title()).toBe('Fountain');
  });

  test('the live view follows a crawl of the firehose, and its first feeds appear', async () => {
    const { catalog, page, createTextGetter, getTitles } = await open([]);
    expect(await createTextGetter('#count')()).toContain('No feeds yet');
    await catalog.save(FEEDS, createEntry('dead', FAILED_COLUMNS));
    await saveCrawlProgress(catalog, 'run', { lagMs: 2500, queueLag: 1234, firehoseDownSince: Date.now() - 200_000 });
    await expectPolled(createTextGetter('#crawls')).toMatch(
      /running.*unreachable 3 minutes.*behind2\.5 s.*queue1,234.*Timeout3/,
    );
    await expectPolled(createTextGetter('#total-feeds')).toBe('4');
    await expectPolled(getTitles).toHaveLength(3);
    expect(await createTextGetter('#languages')()).toContain('German1');
    expect(await createTextGetter('#failures')()).toBe('HttpError1');
    expect(await page.getByRole('img', { name: /to 4 feeds now/ }).isVisible()).toBe(true);
  });
}

describeWith('chromium', 'the page', () => {
  const openPage = setUpBrowser();
  describeOnBothEngines('works', (open) => definePageTests(open, openPage));

  describe('on any engine', () => {
    test('a tag with a comma selects only the feeds with that tag', async () => {
      const tags = ['Rock, Paper', 'salt,pepper', 'Rock', 'pepper'];
      const feeds = tags.map((tag, index) => createEntry(`t${index}`, { title: `About ${tag}`, tags: [tag] }));
      const { page, getTitles } = await openCatalogPage(openPage, feeds);
      for (const tag of tags.slice(0, 2)) {
        await page.getByText(`About ${tag}`).click();
        await page.getByRole('button', { name: tag }).click();
        await expectPolled(getTitles).toEqual([`About ${tag}`]);
        await page.goBack();
      }
    });

    test('language=unknown selects the feeds without a language', async () => {
      const feeds = [createEntry('a', { title: '1984' }), createEntry('b', { title: 'Fjäll', language: 'sv' })];
      const { page, getTitles } = await openCatalogPage(openPage, feeds, { path: '/?language=unknown' });
      expect([await getTitles(), await page.title()]).toEqual([['1984'], 'Unknown · Fountain']);
    });

    test('the plot of failed feeds omits those that robots.txt disallows', async () => {
      const disallowed = { ...FAILED_COLUMNS, status_code: null, exception_class: 'RobotsDisallowed' };
      const feeds = [createEntry('a', disallowed), createEntry('b', FAILED_COLUMNS)];
      const { createTextGetter } = await openCatalogPage(openPage, feeds);
      await expectPolled(createTextGetter('#failures')).toBe('HttpError1');
    });

    test('removing a chip moves the focus to the next chip, and then to the search field', async () => {
      const { page, hasFocus } = await openCatalogPage(openPage, FEEDS, { path: '/?addedSince=1w&tag=a&tag=b' });
      await page.getByRole('button', { name: 'Remove: Added since 1w' }).press('Enter');
      expect(await hasFocus(page.getByRole('button', { name: 'Remove: Or tag b' }))).toBe(true);
      await page.keyboard.press('Enter');
      expect([await hasFocus(page.getByRole('searchbox')), await page.title()]).toEqual([true, 'Tag a · Fountain']);
    });

    test('an empty result offers the same search without filters', async () => {
      const { page, getTitles } = await openCatalogPage(openPage, FEEDS, { path: '/?search=sky&kind=video' });
      await page.getByRole('button', { name: 'Search without filters' }).click();
      await expectPolled(getTitles).toEqual(['Night sky']);
    });

    test('ended crawls stay visible, each with its final state', async () => {
      const catalog = await createCatalog();
      await saveCrawlProgress(catalog, 'a');
      await saveCrawlProgress(catalog, 'b', { isFinished: true, updatedAt: Date.now() - 1000 });
      await saveCrawlProgress(catalog, 'c', { isFinished: true, isStopped: true, updatedAt: Date.now() - 2000 });
      const { page } = await openPage((await startTestServer(catalog)).url);
      await expectPolled(() => page.locator('#crawls strong').allTextContents()).toEqual([
        'running',
        'finished',
        'stopped',
      ]);
    });

    test('a truncated result list shows a notice', async () => {
      const catalog = await createCatalog();
      await catalog.importContent(Array.from({ length: 10_100 }, (_, index) => getFeedUrl(`n${index}`)).join('\n'));
      const { page, createTextGetter } = await openPage((await startTestServer(catalog)).url);
      // Simulates 400 clicks.
      await page.route(/offset=25/, (route) => route.continue({ url: route.request().url().replace('=25', '=9990') }));
      await page.getByRole('button', { name: 'Show more' }).click();
      await expectPolled(createTextGetter('#end')).toContain('The list ends');
    });

    test('a phone shows long and right-to-left titles within its width', async () => {
      const [catalog, long] = [await createCatalog(), 'w'.repeat(300)];
      await catalog.save(
        createEntry('a', { title: long, subtitle: long, tags: [long], headlines: [{ title: long }] }),
        createEntry('b', { title: 'مدونة' }),
      );
      const { page } = await openPage((await startTestServer(catalog)).url, { viewport: { width: 320, height: 640 } });
      const [first, second] = await page.locator('.title').all();
      expect((await first.boundingBox()).height).toBeLessThan(60);
      expect(await second.evaluate((title) => getComputedStyle(title).direction)).toBe('rtl');
      await first.click();
      await page.locator('.facts').waitFor();
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
    });
  });
});
