import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { block, refresh, unblock } from '../../src/catalog/index.js';
import { crawl } from '../../src/crawl/index.js';
import { createTempDirectory } from '../support/command.js';
import { createFeedLinkTag, createHtmlResponse, createRssResponse, startMockWeb } from '../support/mock-web.js';
import { createEntry, describeOnBothEngines, getIsoDaysAgo } from './helpers.js';

const NOINDEX = '<meta name="robots" content="noindex">';
const ITUNES_BLOCK = '<itunes:block xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd">Yes</itunes:block>';
const PUBLISHERS = ['ann.example', 'blog.ann.example', 'bob.example'];
const FEED_NAMES = ['site', 'podcast', 'hosted', 'unadvertised'];
const ADVERTISED_FEED_NAMES = FEED_NAMES.slice(0, 3);

const getUrl = (publisher, name) =>
  name === 'hosted' ? `http://host.example/${publisher}.xml` : `http://${publisher}/${name}.xml`;

function writeArchive(url, head) {
  const content = `HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n${createHtmlResponse(head).body}`;
  const file = join(createTempDirectory(), 'pages.warc');
  const header = `WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: ${url}\r\nContent-Length: ${content.length}`;
  writeFileSync(file, `${header}\r\n\r\n${content}\r\n\r\n`);
  return file;
}

/** `getSite(publisher)` returns what that publisher says now. */
function startPublishers(getSite) {
  return startMockWeb(({ href, host, pathname }) => {
    if (pathname === '/') {
      const tags = ADVERTISED_FEED_NAMES.map((name) => createFeedLinkTag(getUrl(host, name)));
      return createHtmlResponse((getSite(host).isNoindex ? NOINDEX : '') + tags.join(''));
    }
    if (!pathname.endsWith('.xml')) return undefined;
    if (host === 'host.example') return createRssResponse(href, { link: `http://${pathname.slice(1, -4)}/` });
    return createRssResponse(href, {
      extra: pathname === '/podcast.xml' && getSite(host).isUnlisted ? ITUNES_BLOCK : '',
    });
  });
}

/** The model of one publisher. `site` is what it says now; the other fields are what Fountain has been told. */
const createModel = (publisher) => ({ publisher, site: {}, knownFeeds: new Set() });

const isBlocked = ({ publisher }, blocks) => [...blocks].some((site) => `.${publisher}`.endsWith(`.${site}`));
const isExcluded = (model, name, blocks) =>
  isBlocked(model, blocks) || model.isNoindex || (name === 'podcast' && model.isUnlisted);

/** Each operation runs against the catalog and updates the model. */
const OPERATIONS = {
  async crawl({ model, options, blocks, flag }) {
    model.site.isNoindex = flag;
    await crawl({ ...options, links: [`http://${model.publisher}/`], again: true });
    if (isBlocked(model, blocks)) return;
    Object.assign(model, { isNoindex: flag, isUnlisted: model.site.isUnlisted });
    for (const name of ADVERTISED_FEED_NAMES) model.knownFeeds.add(name);
  },
  async archiveArticle({ model, options, blocks, name }) {
    // An article alone does not show who owns a feed on another host.
    if (name === 'hosted') return;
    const file = writeArchive(`http://${model.publisher}/2026/post`, createFeedLinkTag(getUrl(model.publisher, name)));
    await crawl({ ...options, from: [file], fetch: false });
    if (!isBlocked(model, blocks)) model.knownFeeds.add(name);
  },
  async archiveNoindexHomePage({ model, options, flag }) {
    await crawl({ ...options, from: [writeArchive(`http://${model.publisher}/`, NOINDEX)], fetch: flag });
    model.isNoindex = true;
  },
  async import({ model, catalog, blocks, name }) {
    const record = { rss_href: getUrl(model.publisher, name), site_href: `http://${model.publisher}/`, title: name };
    await catalog.importContent(JSON.stringify({ ...record, fetched: getIsoDaysAgo(0) }));
    if (!isExcluded(model, name, blocks)) model.knownFeeds.add(name);
  },
  async refresh({ model, models, options, blocks, flag }) {
    model.site.isUnlisted = flag;
    await refresh({ ...options, olderThan: '0' });
    for (const other of models) {
      const isRequested = other.knownFeeds.has('podcast') && (other.isUnlisted || !other.isNoindex);
      if (isRequested && !isBlocked(other, blocks)) other.isUnlisted = other.site.isUnlisted;
    }
  },
  async block({ model, options, blocks }) {
    await block([model.publisher], options);
    blocks.add(model.publisher);
  },
  async unblock({ options, blocks, flag }) {
    const site = [...blocks].at(flag ? 0 : -1);
    if (blocks.delete(site)) await unblock([site], options);
  },
};

const STEP = fc.record({
  operation: fc.constantFrom('crawl', 'refresh', ...Object.keys(OPERATIONS)),
  publisher: fc.constantFrom(...PUBLISHERS),
  name: fc.constantFrom(...FEED_NAMES),
  flag: fc.boolean(),
});

const listUrls = async (catalog) => (await catalog.exportText({ format: 'urls' })).lines.sort();

describeOnBothEngines('the listing policy', (createTestCatalog) => {
  test('after any operations, an export has exactly the known feeds that are neither blocked nor opted out', async () => {
    let models;
    const getModel = (name) => models.find(({ publisher }) => publisher === name);
    const web = await startPublishers((publisher) => getModel(publisher).site);
    const property = fc.asyncProperty(fc.array(STEP, { minLength: 25, maxLength: 25 }), async (steps) => {
      models = PUBLISHERS.map(createModel);
      const [catalog, blocks] = [await createTestCatalog(), new Set()];
      const options = { ...catalog.storeOptions, ...web.options };
      for (const step of steps) {
        await OPERATIONS[step.operation]({
          ...step,
          model: getModel(step.publisher),
          models,
          catalog,
          options,
          blocks,
        });
        const expectedUrls = models.flatMap((model) =>
          [...model.knownFeeds]
            .filter((name) => !isExcluded(model, name, blocks))
            .map((name) => getUrl(model.publisher, name)),
        );
        expect(await listUrls(catalog), JSON.stringify(step)).toEqual(expectedUrls.sort());
      }
    });
    await fc.assert(property, { seed: 7, numRuns: 3, endOnFailure: true });
  });

  test("an account's noindex covers its feeds in any letter case, but no other account's", async () => {
    const catalog = await createTestCatalog();
    const keptUrls = ['https://social.example/@joe.rss', 'https://social.example/feed'];
    const urls = ['https://www.social.example/@Jo.rss', ...keptUrls].join('\n');
    await catalog.importContent(urls);
    await crawl({ ...catalog.storeOptions, from: [writeArchive('https://social.example/@jo', NOINDEX)], fetch: false });
    expect(await listUrls(catalog)).toEqual(keptUrls);
    expect(await catalog.importContent('http://social.example/@jo/tagged/cats.rss')).toMatchObject({ excluded: 1 });
  });

  test('a newer imported row restores no text that robots.txt disallows, also after an unblock', async () => {
    const catalog = await createTestCatalog();
    const disallowed = createEntry('a', { exception_class: 'RobotsDisallowed', fetched: null, status_code: null });
    await catalog.save({ ...disallowed, checkedAt: Date.parse(getIsoDaysAgo(2)) });
    async function expectNoImportedText() {
      await catalog.importContent(JSON.stringify(createEntry('a', { title: 'Imported' }).row));
      expect(await catalog.listFeeds()).toMatchObject([{ title: null, exception_class: 'RobotsDisallowed' }]);
    }
    await expectNoImportedText();
    await block(['a.example'], catalog.storeOptions);
    await unblock(['a.example'], catalog.storeOptions);
    await expectNoImportedText();
  });

  test('an unlisted feed stays out when it fails, also under another URL variant', async () => {
    const catalog = await createTestCatalog();
    const [feedUrl, pageUrl] = ['http://show.example/feed', 'http://fan.example/'];
    const pages = {
      [feedUrl]: createRssResponse('Show', { extra: ITUNES_BLOCK }),
      [pageUrl]: createHtmlResponse(createFeedLinkTag('http://www.show.example/feed/')),
    };
    const options = { ...catalog.storeOptions, ...(await startMockWeb(pages)).options };
    await crawl({ ...options, links: [feedUrl] });
    delete pages[feedUrl];
    await refresh({ ...options, olderThan: '0' });
    await crawl({ ...options, links: [pageUrl] });
    expect(await listUrls(catalog)).toEqual([]);
  });
});
