// Despite hostile sites, outages and stops, the honest sites get the same rows as in an undisturbed crawl.
import { readFileSync, writeFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { crawl } from '../../src/crawl/crawl.js';
import { COLUMNS } from '../../src/feed/model.js';
import { withStore } from '../../src/store/store.js';
import { createTempDirectory } from '../support/command.js';
import {
  createAtomResponse,
  createFeedLinkTag,
  createHtmlResponse,
  createRedirectResponse,
  createRssResponse,
  startMockWeb,
} from '../support/mock-web.js';

const RUNS = Number(process.env.PROPERTY_RUNS ?? 12);
const SEED = Number(process.env.PROPERTY_SEED ?? 1);
const PATH_PREFIXES = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];

const resolvePages = (home, pages) => Object.entries(pages).map(([path, reply]) => [new URL(path, home).href, reply]);
const createFeed = (home, name = '') => createRssResponse(`${home}${name}`, { link: home });

/** Each kind returns its pages, its linked paths, and the feed that a hostile site targets. */
const HONEST = {
  blog: (home) => ({
    pages: { '/': createHtmlResponse(createFeedLinkTag('/feed.xml')), '/feed.xml': createFeed(home) },
    links: ['/', '/gone.html'],
  }),
  duplicates: (home) => ({
    pages: {
      '/': createHtmlResponse(createFeedLinkTag('/feed.xml') + createFeedLinkTag('/feed.atom.xml')),
      '/feed.xml': createFeed(home),
      '/feed.atom.xml': createAtomResponse(home, { link: home }),
    },
  }),
  hidden: (home) => ({ pages: { '/': createHtmlResponse(), '/rss.xml': createFeed(home) }, feed: '/rss.xml' }),
  feedless: () => ({ pages: { '/': createHtmlResponse() } }),
  broken: () => ({ pages: { '/': createHtmlResponse(createFeedLinkTag('/feed.xml')) } }),
  adult: (home) => ({
    pages: {
      '/': createHtmlResponse(`<meta name="rating" content="adult">${createFeedLinkTag('/feed.xml')}`),
      '/feed.xml': createFeed(home),
    },
  }),
  hosted: (home, n) => {
    const feed = `http://host${n}.example/show.rss`;
    return { pages: { '/': createHtmlResponse(createFeedLinkTag(feed)), [feed]: createFeed(home) }, feed };
  },
  pathPrefixes: (home) => ({
    pages: {
      '/': createHtmlResponse(createFeedLinkTag('/feed.xml')),
      '/feed.xml': createFeed(home),
      '/blog/post': createHtmlResponse(createFeedLinkTag('/blog/feed.xml')),
      '/blog/feed.xml': createFeed(home, 'blog'),
    },
    links: ['/blog/post', '/'],
  }),
};

/** Each kind returns the pages of a site that targets `victim` and its `feed`. All of them are linked. */
const HOSTILE = {
  rates: ({ feed }) => ({ '/': createHtmlResponse(`<meta name="rating" content="adult">${createFeedLinkTag(feed)}`) }),
  hides: ({ feed }) => ({
    '/': createHtmlResponse(`<meta name="robots" content="noindex">${createFeedLinkTag(feed)}`),
  }),
  mislabels: ({ feed }) => ({ '/': createHtmlResponse(createFeedLinkTag(feed, 'Comments Feed')) }),
  linksVariant: ({ feed }) => ({ '/': createHtmlResponse(createFeedLinkTag(feed.replace('//', '//www.'))) }),
  copies: ({ victim }) => ({ '/': createHtmlResponse(createFeedLinkTag('/f.xml')), '/f.xml': createFeed(victim) }),
  movesItsFeed: ({ feed }) => ({
    '/': createHtmlResponse(`<meta name="rating" content="adult">${createFeedLinkTag('/f.xml')}`),
    '/f.xml': createRedirectResponse(feed),
  }),
  injectsDuplicate: ({ feed }) => ({ '/': createRedirectResponse(`${feed}?planted`) }),
  exhaustsPathPrefixes: ({ victim }) =>
    Object.fromEntries(PATH_PREFIXES.map((name) => [`/${name}/x`, createRedirectResponse(`${victim}${name}/x`)])),
  leadsToACrash: ({ victim }) => ({ '/': createRedirectResponse(`${victim}crash.html`) }),
  loops: () => ({ '/': createRedirectResponse('/again'), '/again': createRedirectResponse('/') }),
  resets: () => ({ '/': { reset: true } }),
  sendsLongRetryAfter: () => ({ '/': { status: 429, headers: { 'retry-after': '2500000' } } }),
};

function createWeb(honestKinds, hostileKinds) {
  const honest = honestKinds.map((kind, n) => {
    const victim = `http://honest${n}.example/`;
    const { pages, links = ['/'], feed = '/feed.xml' } = HONEST[kind](victim, n);
    const resolvePath = (path) => new URL(path, victim).href;
    const all = resolvePages(victim, { ...pages, '/crash.html': { reset: true } });
    return { victim, feed: resolvePath(feed), pages: all, links: links.map(resolvePath) };
  });
  const hostile = hostileKinds.map(([kind, victimIndex], n) => {
    const pages = resolvePages(`http://hostile${n}.example/`, HOSTILE[kind](honest[victimIndex % honest.length]));
    return { pages, links: pages.map(([href]) => href) };
  });
  const getLinks = (sites) => sites.flatMap(({ links }) => links);
  const pages = new Map([...honest, ...hostile].flatMap((site) => site.pages));
  return { pages, honestLinks: getLinks(honest), hostileLinks: getLinks(hostile) };
}

/** Returns the file's rows without `fetched`, each with the catalog's publisher and rating. */
async function readRows({ file, stateDir }) {
  const query = (db) => db.selectFrom('feeds').select(['rss_href', 'publisher', 'is_adult']).execute();
  const catalog = new Map((await withStore({ stateDir }, ({ db }) => query(db))).map((feed) => [feed.rss_href, feed]));
  const lines = readFileSync(file, 'utf8').split('\n').filter(Boolean);
  return lines.map((line) => {
    const { fetched: _, ...row } = Object.fromEntries(line.split('\t').map((field, index) => [COLUMNS[index], field]));
    return { ...row, inCatalog: catalog.get(row.rss_href) };
  });
}

const disruptions = fc.array(fc.record({ kind: fc.constantFrom('outage', 'stop'), after: fc.nat(25) }), {
  maxLength: 3,
});
const scenarios = fc.record({
  honest: fc.array(fc.constantFrom(...Object.keys(HONEST)), { minLength: 2, maxLength: 5 }),
  hostile: fc.array(fc.tuple(fc.constantFrom(...Object.keys(HOSTILE)), fc.nat(4)), { minLength: 2, maxLength: 6 }),
  // A third consecutive failure is final, and this web has too few sites to attribute it to our network.
  disruptions: disruptions.filter((all) => all.filter(({ kind }) => kind === 'outage').length < 3),
  crawlsHostileFirst: fc.boolean(),
});

test('hostile sites, outages and stops do not change the rows of honest sites', {
  timeout: RUNS * 20_000,
}, async () => {
  let respond;
  const web = await startMockWeb((url) => respond(url));
  const property = fc.asyncProperty(scenarios, async ({ honest, hostile, disruptions, crawlsHostileFirst }) => {
    const { pages, honestLinks, hostileLinks } = createWeb(honest, hostile);
    const runCrawl = (storage, links, { kind, after = Infinity } = {}) => {
      const abortController = new AbortController();
      let requests = 0;
      respond = ({ href }) => {
        const isDisrupted = requests++ >= after;
        if (isDisrupted && kind === 'stop') abortController.abort();
        return isDisrupted && kind === 'outage' ? { reset: true } : pages.get(href.replace('?planted', ''));
      };
      // A crawl may wait for the network to reconnect, so an outage also ends with a stop.
      const onNotice = () => kind === 'outage' && abortController.abort();
      return crawl({ ...web.options, ...storage, links, onNotice, signal: abortController.signal });
    };
    const [baseline, disturbed] = [createTempDirectory(), createTempDirectory()].map((dir) => ({
      stateDir: dir,
      file: `${dir}/a.tsv`,
    }));
    for (const { file } of [baseline, disturbed]) writeFileSync(file, '');
    await runCrawl(baseline, honestLinks);
    if (crawlsHostileFirst) for (const links of [hostileLinks, [], []]) await runCrawl(disturbed, links);
    const links = [...hostileLinks, ...honestLinks];
    for (const disruption of disruptions) await runCrawl(disturbed, links, disruption);
    for (const rest of [links, [], []]) await runCrawl(disturbed, rest);

    const [expected, rows] = [await readRows(baseline), await readRows(disturbed)];
    // A hostile site may fabricate a URL on another site. That URL gets its own row, beside the real ones.
    const isFabricated = (row) =>
      !pages.has(row.rss_href) && !expected.some(({ rss_href }) => rss_href === row.rss_href);
    const honestRows = rows.filter((row) => !row.rss_href.includes('//hostile') && !isFabricated(row));
    const compareByHref = (a, b) => a.rss_href.localeCompare(b.rss_href);
    expect(honestRows.sort(compareByHref)).toEqual(expected.sort(compareByHref));
  });
  await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: !process.env.PROPERTY_SHRINK });
});
