// A seeded set of sites that serve a corpus's pages and feeds, with their expected results.
import { gzipSync } from 'node:zlib';
import { getTitle, loadCorpus } from './corpus.js';
import { createRandomGenerator } from './random.js';

const formatFeedLink = (href, title) =>
  `<link rel="alternate" type="application/rss+xml" title="${title}" href="${href}">`;

// A `declared` feed has a <link> tag, a `hidden` one only an anchor or a common path, and a `dead` one returns 404.
// Each `share` is a percentage, assumed for publicly posted links and not measured.
const SITE_KINDS = [
  { share: 30, head: formatFeedLink('/syndication/all.xml', 'News'), declared: ['/syndication/all.xml'] },
  {
    share: 15,
    head:
      formatFeedLink('/feed/', 'Site Feed') +
      formatFeedLink('/comments/feed/', 'Site Comments Feed') +
      formatFeedLink('/2025/story/feed/', 'Story Comments Feed'),
    declared: ['/feed/'],
    comments: ['/comments/feed/', '/2025/story/feed/'],
  },
  {
    share: 4,
    head: formatFeedLink('/news.rss', 'News') + formatFeedLink('/podcast/show.rss', 'Podcast'),
    declared: ['/news.rss', '/podcast/show.rss'],
  },
  { share: 2, foot: '<a href="/subscribe/stories.rss">RSS</a>', hidden: ['/subscribe/stories.rss'] },
  { share: 2, hidden: ['/feed'] },
  { share: 1, hidden: ['/rss.xml'] },
  { share: 2, head: formatFeedLink('/gone.xml', 'News'), dead: ['/gone.xml'] },
  { share: 36 },
  { share: 4, refuses: true },
  { share: 3, unknownHost: true },
  { share: 1, head: formatFeedLink('/syndication/all.xml', 'News'), robots: 'User-agent: *\nDisallow: /\n' },
];
const OPEN_ROBOTS = 'User-agent: *\nDisallow: /admin/\n';
const LINKS_PER_SITE = 5;

const compress = (text) => gzipSync(Buffer.from(text, 'latin1'), { level: 4 });

/** Rewrites every URL in `feed` to `base`, so that no two feeds share items. */
const rebaseFeedUrls = (feed, base) =>
  feed
    .replace(/<(?:atom\d*:)?link\b[^>]*rel=["']self["'][^>]*\/>|<itunes:new-feed-url>.*?<\/itunes:new-feed-url>/g, '')
    .replace(/(?<!xmlns(?::[\w-]+)?\s*=\s*["'])https?:\/\/[^/"'<\s]+/g, base)
    .replace(/<\/(guid|id)>/g, `#${base}</$1>`);

const createCommentsFeed = (origin) =>
  `<rss version="2.0"><channel><title>Comments for the site</title><link>${origin}/</link><item><title>By: A reader</title><link>${origin}/2025/story/#comment-1</link></item></channel></rss>`;

export function buildSites({ sites: count, seed, corpus }) {
  const { random, pick } = createRandomGenerator(seed);
  const { pages, feeds } = loadCorpus(corpus, seed);
  const weightedKinds = SITE_KINDS.flatMap((kind) => Array(kind.share).fill(kind));
  const pageCache = new Map(SITE_KINDS.map((kind) => [kind, new Map()]));
  const renderPage = (page, kind) => {
    const cache = pageCache.get(kind);
    if (!cache.has(page)) cache.set(page, compress([page[0], kind.head, page[1], kind.foot, page[2]].join('')));
    return cache.get(page);
  };

  const byHost = new Map();
  const expected = { declared: new Set(), hidden: new Set(), comments: new Set(), dead: new Set() };
  const linked = [];
  for (let n = 0; n < count; n += 1) {
    const kind = pick(weightedKinds);
    const host = `s${seed}-${n}.example`;
    linked.push(host);
    if (kind.unknownHost) continue;
    const canonicalHost = random() < 0.1 ? `www.${host}` : host;
    const site = {
      kind,
      home: canonicalHost,
      page: renderPage(pick(pages), kind),
      feeds: new Map(),
      delayMs: 40 + 400 * random() ** 3,
    };
    for (const path of kind.dead ?? []) expected.dead.add(`${host}${path}`);
    let source;
    for (const group of ['declared', 'hidden', 'comments']) {
      for (const [index, path] of (kind[group] ?? []).entries()) {
        const base = `https://${canonicalHost}${index ? '/more' : ''}`;
        // A site's second feed is never a copy of its first, which would correctly be dropped as a duplicate.
        if (group !== 'comments')
          source = pick(source ? feeds.filter((feed) => getTitle(feed) !== getTitle(source)) : feeds);
        site.feeds.set(
          path,
          compress(
            group === 'comments' ? createCommentsFeed(`https://${canonicalHost}`) : rebaseFeedUrls(source, base),
          ),
        );
        expected[group].add(`${host}${path}`);
      }
    }
    byHost.set(host, site).set(canonicalHost, site);
  }

  // Every site is linked once; the other links go mostly to a few popular sites.
  const repeatedHosts = Array.from(
    { length: count * (LINKS_PER_SITE - 1) },
    () => linked[Math.floor(count ** random()) - 1],
  );
  const links = [...linked, ...repeatedHosts]
    .map((host, n) => [random(), `https://${host}/2025/story-${n}?utm_source=bluesky`])
    .sort(([a], [b]) => a - b)
    .map(([, url]) => url);

  function respond(url) {
    const site = byHost.get(url.hostname);
    if (!site) return undefined;
    const { kind, delayMs } = site;
    const createGzipResponse = (type, body) => ({
      delayMs,
      body,
      headers: { 'content-type': `${type}; charset=utf-8`, 'content-encoding': 'gzip' },
    });
    if (url.pathname === '/robots.txt')
      return { delayMs, body: kind.robots ?? OPEN_ROBOTS, headers: { 'content-type': 'text/plain' } };
    if (kind.robots) return { delayMs, status: 404, forbidden: true };
    if (kind.refuses) return { delayMs, status: 403, body: 'Forbidden' };
    if (url.hostname !== site.home)
      return { delayMs, status: 301, headers: { location: `https://${site.home}${url.pathname}${url.search}` } };
    if (site.feeds.has(url.pathname)) return createGzipResponse('application/rss+xml', site.feeds.get(url.pathname));
    const slashVariant = url.pathname.endsWith('/') ? url.pathname.slice(0, -1) : `${url.pathname}/`;
    if (site.feeds.has(slashVariant)) return { delayMs, status: 301, headers: { location: slashVariant } };
    if (/^\/(2025\/story-\d+)?$/.test(url.pathname)) return createGzipResponse('text/html', site.page);
    return { delayMs, status: 404, body: '<h1>Not found</h1>', headers: { 'content-type': 'text/html' } };
  }

  return { hosts: [...byHost.keys()], tls: true, dnsDelayMs: 15, respond, links, expected };
}
