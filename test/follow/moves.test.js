import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addFeeds, listFeeds, processFeeds } from '../../src/follow/index.js';
import { describeOnBothEngines } from '../catalog/helpers.js';
import { createTempDirectory, runFountain } from '../support/command.js';
import { createFeedLinkTag, createHtmlResponse, createRssResponse, startMockWeb } from '../support/mock-web.js';

const [OLD_URL, NEW_URL, SITE_URL] = ['http://old.example/rss', 'http://site.example/atom.xml', 'http://site.example/'];
const createItems = (...titles) => titles.map((title) => ({ title, link: `${SITE_URL}${title}` }));

describeOnBothEngines('a followed feed', (createTestCatalog) => {
  async function followFeed(pages) {
    const [{ storeOptions, flags }, web] = [await createTestCatalog(), await startMockWeb(pages)];
    const options = { ...storeOptions, ...web.options };
    const file = join(createTempDirectory(), 'feeds.opml');
    writeFileSync(file, `<opml><body><outline xmlUrl="${OLD_URL}" htmlUrl="${SITE_URL}"/></body></opml>`);
    await addFeeds([file], options);
    async function pollTitles() {
      const titles = [];
      await processFeeds({
        ...options,
        once: true,
        onItems: (events) => titles.push(...events.map(({ data }) => data.title.value)),
      });
      return titles;
    }
    return { web, options, flags, pollTitles };
  }

  test('moves to its new-feed-url, and repeats no item', async () => {
    const pages = { [OLD_URL]: createRssResponse('Show', { items: createItems('one') }) };
    const { options, pollTitles } = await followFeed(pages);
    expect(await pollTitles()).toEqual(['one']);
    pages[OLD_URL] = createRssResponse('Show', { extra: `<itunes:new-feed-url>${NEW_URL}</itunes:new-feed-url>` });
    pages[NEW_URL] = createRssResponse('Show', { items: createItems('two', 'one') });
    expect([await pollTitles(), await pollTitles()]).toEqual([['two'], []]);
    expect(await listFeeds(options)).toMatchObject([{ url: OLD_URL, movedTo: NEW_URL }]);
  });

  test('is shown with its site, and with its successor while it is dead', async () => {
    const feed = createRssResponse('Notes', { link: 'http://other.example/' });
    const pages = { [OLD_URL]: feed, [SITE_URL]: createHtmlResponse(createFeedLinkTag(NEW_URL)), [NEW_URL]: feed };
    const { web, options, flags, pollTitles } = await followFeed(pages);
    for (const response of [feed, undefined, undefined]) {
      pages[OLD_URL] = response;
      await pollTitles();
    }
    expect(web.getFetchedUrls().filter((url) => url === SITE_URL)).toHaveLength(1);
    expect((await runFountain(['show', ...flags])).stdout).toContain(`successor: ${NEW_URL}`);
    expect((await runFountain(['show', '--opml', ...flags])).stdout).toContain(`htmlUrl="${SITE_URL}"`);
    pages[OLD_URL] = feed;
    await pollTitles();
    expect(await listFeeds(options)).toMatchObject([{ state: 'ok', successor: null }]);
  });
});
