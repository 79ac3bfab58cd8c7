import { describe, expect, test } from 'vitest';
import {
  createFeedLinkTag,
  createHtmlResponse,
  createRedirectResponse,
  createRssResponse,
  startMockWeb,
} from '../support/mock-web.js';
import { crawlRows, defineCrawlTests, SITE } from './crawl-case.js';

const FEED = createRssResponse('Moths', { link: `${SITE}/` });
const createRobotsResponse = (rules) => ({ body: `User-agent: *\n${rules}\n` });

describe('anchors', () => {
  const createAnchorCase = (body, feed = '/out/latest') => ({
    pages: { '/': createHtmlResponse('', body), [feed]: FEED },
    feeds: [feed],
  });
  const articles = Array.from({ length: 20 }, (_, n) => `<a href="/story-${n}-why-i-love-rss/">Why ${n} love RSS</a>`);
  const createThirdPartyFeed = (link) => createRssResponse('Maps', { link });
  defineCrawlTests({
    'a label': createAnchorCase('<a href="/out/latest">RSS</a>'),
    'a label in capitals and markup': createAnchorCase('<A HREF=/out/latest><b>Atom</b>&nbsp;feed</A>'),
    'a long label': createAnchorCase(
      '<a href="/out/latest">Subscribe to our RSS feed to get all of the latest news</a>',
    ),
    'a label in Chinese': createAnchorCase('<a href="/out/latest">RSS订阅</a>'),
    'an image': createAnchorCase('<a href="/out/latest"><img src="/i/7.png" alt="RSS"></a>'),
    'an icon': createAnchorCase('<a href="/out/latest"><i class="fa fa-rss"></i></a>'),
    'an icon and another word': createAnchorCase('<a href="/out/latest"><i class="fa fa-rss"></i> Abonnieren</a>'),
    'a title': createAnchorCase('<a href="/out/latest" title="RSS feed">Subscribe</a>'),
    'a type': createAnchorCase('<a href="/out/latest" type="application/atom+xml">Updates</a>'),
    'a URL alone': createAnchorCase('<a href="/out/news.atom">Follow</a>', '/out/news.atom'),
    'an XML file': createAnchorCase('<a href="/out/news.xml">Subscribe</a>', '/out/news.xml'),
    'a query': createAnchorCase(
      '<a href="/index.php?format=feed&amp;type=rss">Follow</a>',
      '/index.php?format=feed&type=rss',
    ),
    'the feed: scheme': createAnchorCase('<a href="feed://site.example/out/latest">Subscribe</a>'),
    "a reader's button": createAnchorCase(
      `<a href="https://feedly.com/i/subscription/feed/${encodeURIComponent(`${SITE}/a.rss`)}">Feedly</a>`,
      '/a.rss',
    ),
    'a feed host': createAnchorCase(
      '<a href="http://feeds.feedburner.com/moths">Subscribe</a>',
      'http://feeds.feedburner.com/moths',
    ),
    'the root of a feed subdomain': createAnchorCase(
      '<a href="http://feed.site.example/">RSS</a>',
      'http://feed.site.example/',
    ),
    'after many articles about RSS': createAnchorCase(`${articles.join('')}<a href="/out/latest">RSS</a>`),
    'one that redirects to a feed subdomain': {
      pages: {
        '/': createHtmlResponse('', '<a href="/s">RSS</a>'),
        '/s': createRedirectResponse('http://feed.site.example/'),
        'http://feed.site.example/': FEED,
      },
      feeds: ['http://feed.site.example/'],
    },
    'two feeds': {
      pages: {
        '/': createHtmlResponse('', '<a href="/a.rss">A</a><a href="/b.rss">B</a>'),
        '/a.rss': FEED,
        '/b.rss': createRssResponse('Maps'),
      },
      feeds: ['/a.rss', '/b.rss'],
    },
    'a page that lists feeds': {
      pages: {
        '/': createHtmlResponse('', '<a href="/service/feeds.html">RSS</a>'),
        '/service/feeds.html': createHtmlResponse(
          '',
          ['a', 'b', 'c', 'd'].map((name) => `<a href="${name}.xml">${name}</a>`).join(''),
        ),
        ...Object.fromEntries(['a', 'b', 'c', 'd'].map((name) => [`/service/${name}.xml`, createRssResponse(name)])),
      },
      feeds: ['/service/a.xml', '/service/b.xml', '/service/c.xml', '/service/d.xml'],
    },
    'a page that lists feeds with plain URLs': {
      pages: {
        '/': createHtmlResponse('', '<a href="/s">RSS</a>'),
        '/s': createHtmlResponse('', '<a href="/rss/all">All</a>'),
        '/rss/all': FEED,
      },
      feeds: ['/rss/all'],
    },
    'a page that declares the feed': {
      pages: {
        '/': createHtmlResponse('', '<a href="/follow">Feeds</a>'),
        '/follow': createHtmlResponse(createFeedLinkTag('/x')),
        '/x': FEED,
      },
      feeds: ['/x'],
    },
    "a blogroll's feeds are not the site's": {
      pages: {
        '/': createHtmlResponse('', '<a href="http://friend.example/feed.xml">RSS</a>'),
        'http://friend.example/feed.xml': createThirdPartyFeed('http://friend.example/'),
        '/rss.xml': FEED,
      },
      feeds: ['/rss.xml'],
    },
    'anchors are skipped after a declared feed': {
      pages: { '/': createHtmlResponse(createFeedLinkTag('/x'), '<a href="/a.rss">RSS</a>'), '/x': FEED },
      feeds: ['/x'],
      requests: 2,
    },
    'feedback, atoms and sitemaps': {
      pages: {
        '/': createHtmlResponse(
          '',
          '<a href="/feedback">Feedback</a><a href="/atomic">Atomic</a><a href="/sitemap.xml">XML</a>',
        ),
      },
      notRequested: ['/feedback', '/atomic', '/sitemap.xml'],
    },
  });
});

describe('the home page', () => {
  const createHomePageCase = (reply) => ({
    links: ['/2019/story'],
    pages: { '/2019/story': reply, '/': createHtmlResponse(createFeedLinkTag('/out/latest')), '/out/latest': FEED },
    feeds: ['/out/latest'],
  });
  defineCrawlTests({
    'after a 410': createHomePageCase({ status: 410 }),
    'after a 403': createHomePageCase({ status: 403 }),
    'after a page without feeds': createHomePageCase(createHtmlResponse()),
    'after a redirect loop': createHomePageCase(createRedirectResponse('/2019/story', 302)),
    'after a redirect to a login': createHomePageCase(createRedirectResponse('/login?next=/2019/story', 302)),
    'after a redirect to a consent host': createHomePageCase(
      createRedirectResponse('http://consent.media.example/?to=x', 302),
    ),
    'after a document that is no page': createHomePageCase({
      headers: { 'content-type': 'application/pdf' },
      body: '%PDF-1.4',
    }),
    'through its own redirect': {
      ...createHomePageCase(undefined),
      pages: {
        '/': createRedirectResponse('/en/', 302),
        '/en/': createHtmlResponse(createFeedLinkTag('x')),
        '/en/x': FEED,
      },
      feeds: ['/en/x'],
    },
    'with only an anchor': {
      ...createHomePageCase(undefined),
      pages: { '/': createHtmlResponse('', '<a href="/out/latest">RSS</a>'), '/out/latest': FEED },
    },
    "an account's, not the host's": {
      links: ['/~ann/gone.html'],
      pages: {
        '/~ann/': createHtmlResponse(createFeedLinkTag('x')),
        '/~ann/x': FEED,
        '/': createHtmlResponse(createFeedLinkTag('/y')),
        '/y': createRssResponse('Host'),
      },
      feeds: ['/~ann/x'],
    },
  });
});

describe('common paths', () => {
  const createCommonPathCase = (link, feed, head) => ({
    links: [link],
    pages: { [link]: createHtmlResponse(head), [feed]: FEED },
    feeds: [feed],
  });
  const createGeneratorCase = (name, feed) => ({
    ...createCommonPathCase('/2023/a', feed, `<meta name="generator" content="${name}">`),
    requests: 3,
  });
  for (const path of ['/feed', '/rss', '/feed.xml', '/rss.xml', '/atom.xml', '/index.xml']) {
    defineCrawlTests({ [`${path} from a deep page`]: createCommonPathCase('/blog/2023/story.html', path) });
  }
  defineCrawlTests({
    'a rarer path from the home page': createCommonPathCase('/', '/feeds/all.atom.xml'),
    'a rarer path from an article at the root': createCommonPathCase('/spring-list.html', '/feeds/all.atom.xml'),
    'a blog that the home page does not link to': createCommonPathCase('/', '/blog/feed'),
    'in a parent directory': createCommonPathCase('/news/europe/spain/floods.html', '/news/rss.xml'),
    'in the directory below a section': createCommonPathCase('/news/europe/floods.html', '/news/europe/feed.xml'),
    'beside an article': createCommonPathCase('/notes/first-light/', '/notes/index.xml'),
    'above the dates': createCommonPathCase('/blog/2023/05/story', '/blog/rss.xml'),
    'under a linked path prefix': createCommonPathCase('/garden', '/garden/rss.xml'),
    'under a nested path prefix': createCommonPathCase('/en/blog/', '/en/blog/feed.xml'),
    'under a path prefix with a hyphen': createCommonPathCase('/tech-blog/', '/tech-blog/feed.xml'),
    'beside a dead link': {
      links: ['/blog/gone'],
      pages: { '/': createHtmlResponse(), '/blog/feed.xml': FEED },
      feeds: ['/blog/feed.xml'],
    },
    'on a site that refuses its pages': { pages: { '/': { status: 403 }, '/feed': FEED }, feeds: ['/feed'] },
    'through a redirect': {
      pages: { '/': createHtmlResponse(), '/feed': createRedirectResponse('/feed/'), '/feed/': FEED },
      feeds: ['/feed/'],
    },
    'on the host that the link led to': {
      pages: {
        '/': createRedirectResponse('https://www.site.example/'),
        'https://www.site.example/': createHtmlResponse(),
        'https://www.site.example/rss.xml': FEED,
      },
      feeds: ['https://www.site.example/rss.xml'],
    },
    Hugo: createGeneratorCase('Hugo 0.120.4', '/index.xml'),
    Ghost: createGeneratorCase('Ghost 5.0', '/rss/'),
    WordPress: createGeneratorCase('WordPress 6.4', '/feed/'),
    Blogger: createGeneratorCase('blogger', '/feeds/posts/default'),
    'WordPress, detected by its comment feed': createCommonPathCase(
      '/2023/a/',
      '/feed/',
      createFeedLinkTag('/2023/a/feed/', 'A » A Comments Feed'),
    ),
  });
});

describe('a site without a feed gives nothing, within 12 requests', () => {
  const anchors = Array.from({ length: 30 }, (_, n) => `<a href="/feeds/${n}.xml">RSS</a>`).join('');
  const sites = {
    'plain 404s': (url) => (url.pathname.endsWith('story') ? createHtmlResponse() : undefined),
    'soft 404s': () => createHtmlResponse(),
    'soft 404s that claim to be feeds': () => ({
      ...createHtmlResponse(),
      headers: { 'content-type': 'application/rss+xml' },
    }),
    'XML errors': () => ({ body: '<?xml version="1.0"?><Error><Code>NoSuchKey</Code></Error>' }),
    'JSON errors': () => ({ body: '{"error":"not found","items":[]}' }),
    'empty responses': () => ({ body: '' }),
    'redirects to the home page': (url) =>
      url.pathname === '/' ? createHtmlResponse() : createRedirectResponse('/', 302),
    'a redirect for each URL': (url) =>
      url.pathname.endsWith('/') ? createHtmlResponse() : createRedirectResponse(`${url.pathname}/`),
    'anchors on every page': () => createHtmlResponse('', anchors),
    'section pages everywhere': (url) =>
      createHtmlResponse(
        '',
        ['blog', 'news', 'posts', 'notes'].map((name) => `<a href="${url.pathname}/${name}">x</a>`).join(''),
      ),
    'endless new anchors': (url) => createHtmlResponse('', `<a href="${url.pathname}/rss">RSS</a>`),
    'endless client-side redirects': (url) =>
      createHtmlResponse(`<meta http-equiv="refresh" content="0;url=${url.pathname}x">`),
  };
  for (const [name, reply] of Object.entries(sites)) {
    test(name, async () => {
      const web = await startMockWeb((url) => (url.pathname === '/robots.txt' ? undefined : reply(url)));
      expect(await crawlRows(web, [`${SITE}/blog/story`, `${SITE}/blog/other-story`])).toEqual([]);
      expect(web.getFetchedUrls().length, web.getFetchedUrls().join(' ')).toBeLessThanOrEqual(12);
    });
  }
});

describe('robots.txt', () =>
  defineCrawlTests({
    'a disallowed feed is listed as unfetched': {
      pages: {
        '/robots.txt': createRobotsResponse('Disallow: /x'),
        '/': createHtmlResponse(createFeedLinkTag('/x')),
        '/x': FEED,
      },
      failed: { '/x': 'RobotsDisallowed' },
      requests: 1,
    },
    'a disallowed common path is not listed': {
      pages: { '/robots.txt': createRobotsResponse('Disallow: /feed'), '/': createHtmlResponse(), '/feed': FEED },
      notRequested: ['/feed'],
    },
    'after a disallowed page the home page is fetched': {
      links: ['/private/a'],
      pages: {
        '/robots.txt': createRobotsResponse('Disallow: /private'),
        '/': createHtmlResponse(createFeedLinkTag('/x')),
        '/x': FEED,
      },
      feeds: ['/x'],
      notRequested: ['/private/a'],
    },
    'a disallowed feed link is listed as unfetched': {
      links: ['/a.rss'],
      pages: { '/robots.txt': createRobotsResponse('Disallow: /') },
      failed: { '/a.rss': 'RobotsDisallowed' },
      requests: 0,
    },
    'a disallowed article about RSS is not listed': {
      links: ['/2025/why-i-love-rss/'],
      pages: { '/robots.txt': createRobotsResponse('Disallow: /') },
      requests: 0,
    },
    "a feed's own host decides": {
      pages: {
        '/': createHtmlResponse(createFeedLinkTag('http://cdn.example/x')),
        'http://cdn.example/robots.txt': createRobotsResponse('Disallow: /'),
      },
      failed: { 'http://cdn.example/x': 'RobotsDisallowed' },
    },
  }));

describe('adult: false excludes adult feeds', () => {
  const createRatedCase = (head, feeds, feed = FEED) => ({
    options: { adult: false },
    pages: { '/': createHtmlResponse(head + createFeedLinkTag('/x')), '/x': feed },
    feeds,
  });
  const rating = '<rating xmlns="http://search.yahoo.com/mrss/">adult</rating>';
  defineCrawlTests({
    'a rating tag': createRatedCase('<meta name="rating" content="Adult">', []),
    'the RTA label': createRatedCase('<meta name="RATING" content="RTA-5042-1996-1400-1577-RTA">', []),
    'an age limit': createRatedCase('<meta property="og:restrictions:age" content="18+">', []),
    "the feed's own rating": createRatedCase('', [], createRssResponse('Moths', { extra: rating })),
    'a general rating': createRatedCase('<meta name="rating" content="general">', ['/x']),
    'a denial': createRatedCase('<meta name="rating" content="no adult content">', ['/x']),
    'the word elsewhere': createRatedCase('<meta name="description" content="rating adult education">', ['/x']),
  });
});
