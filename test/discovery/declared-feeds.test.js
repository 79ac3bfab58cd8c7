import { describe } from 'vitest';
import {
  createAtomResponse,
  createFeedLinkTag,
  createHtmlResponse,
  createItems,
  createRedirectResponse,
  createRssResponse,
} from '../support/mock-web.js';
import { defineCrawlTests, SITE } from './crawl-case.js';

const FEED = createRssResponse('Moths');
const RSS = 'type="application/rss+xml"';
const mapValues = (object, transform) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, transform(v)]));
const withHeaders = (headers, page = createHtmlResponse()) => ({ ...page, headers: { ...page.headers, ...headers } });
const createDeclaredCase = (page, feed = '/out/latest') => ({
  pages: { '/': page, [feed]: FEED },
  feeds: [feed],
  requests: 2,
});

describe('variants of the link tag', () => {
  const variants = {
    capitals: '<LINK REL="ALTERNATE" TYPE="Application/RSS+XML" HREF="/out/latest">',
    'no quotes': '<link rel=alternate type=application/rss+xml href=/out/latest>',
    'single quotes and line breaks': "<link\n rel = 'alternate'\r\n\ttype='application/atom+xml' href='/out/latest'/>",
    'several rels': `<link rel="home alternate" ${RSS} href="/out/latest">`,
    'no rel': `<link ${RSS} href="/out/latest">`,
    'rel=feed and no type': '<link rel="feed" href="/out/latest">',
    'a type with a charset': createFeedLinkTag('/out/latest', '', 'application/rss+xml; charset=utf-8'),
    'text/xml': createFeedLinkTag('/out/latest', '', 'text/xml'),
    RDF: createFeedLinkTag('/out/latest', '', 'application/rdf+xml'),
    'no type but a title': '<link rel="alternate" title="RSS" href="/out/latest">',
    'white space around the URL': createFeedLinkTag('\n  /out/latest '),
    'a fragment': createFeedLinkTag('/out/latest#top'),
    'no scheme': createFeedLinkTag('//site.example/out/latest'),
    'the feed: scheme': createFeedLinkTag('feed://site.example/out/latest'),
    'feed: before the scheme': createFeedLinkTag('feed:http://site.example/out/latest'),
    'tracking parameters': createFeedLinkTag('/out/latest?utm_source=head'),
    'a session id that the server added': createFeedLinkTag(
      '/out/latest;jsessionid=0A1B2C3D4E5F?PHPSESSID=0a1b2c3d4e5f',
    ),
    'a > in the title': createFeedLinkTag('/out/latest', 'Home > News'),
    'in noscript': `<noscript>${createFeedLinkTag('/out/latest')}</noscript>`,
    twice: createFeedLinkTag('/out/latest') + createFeedLinkTag(`${SITE}/out/latest`),
    'after one in a comment': `<!-- ${createFeedLinkTag('/old')} -->${createFeedLinkTag('/out/latest')}`,
    'after one in a script': `<script>write('${createFeedLinkTag('/old')}')</script>${createFeedLinkTag('/out/latest')}`,
    'after an empty and a javascript: one':
      createFeedLinkTag('') + createFeedLinkTag('javascript:void(0)') + createFeedLinkTag('/out/latest'),
    'beside an editing URL': `<link rel="service.post" ${RSS} href="/post">${createFeedLinkTag('/out/latest')}`,
    'beside a sitemap': createFeedLinkTag('/sitemap.xml', '', 'application/xml') + createFeedLinkTag('/out/latest'),
  };
  defineCrawlTests(mapValues(variants, (head) => createDeclaredCase(createHtmlResponse(head))));
  defineCrawlTests({
    'an escaped ampersand': createDeclaredCase(createHtmlResponse(createFeedLinkTag('/f?a=1&amp;b=2')), '/f?a=1&b=2'),
    'a bare ampersand before an entity name': createDeclaredCase(
      createHtmlResponse(createFeedLinkTag('/f?a=1&copy=2')),
      '/f?a=1&copy=2',
    ),
    'only a query': createDeclaredCase(createHtmlResponse(createFeedLinkTag('?format=rss')), '/?format=rss'),
    'a wrong type on a feed URL': createDeclaredCase(
      createHtmlResponse(createFeedLinkTag('/out/a.rss', 'RSS', 'text/html')),
      '/out/a.rss',
    ),
    'plain JSON': createDeclaredCase(
      createHtmlResponse(createFeedLinkTag('/data/notes.json', '', 'application/json')),
      '/data/notes.json',
    ),
    'a page in UTF-16': createDeclaredCase({
      body: Buffer.from(`\ufeff${createHtmlResponse(createFeedLinkTag('/out/latest')).body}`, 'utf16le'),
    }),
    'a Latin-1 path': createDeclaredCase(
      {
        body: Buffer.from(
          createHtmlResponse(`<meta charset="iso-8859-1">${createFeedLinkTag('/café')}`).body,
          'latin1',
        ),
      },
      '/café',
    ),
    'XHTML with a prolog': createDeclaredCase(
      `<?xml version="1.0"?>${createHtmlResponse(createFeedLinkTag('/out/latest')).body}`,
    ),
    'after the end of a large page': createDeclaredCase(
      createHtmlResponse('', '<p>Text</p>'.repeat(200_000)).body + createFeedLinkTag('/out/latest'),
    ),
  });
});

describe('the Link header and the base', () => {
  const entry = `</out/latest>; rel="alternate"; ${RSS}`;
  defineCrawlTests({
    'a header': createDeclaredCase(withHeaders({ link: entry })),
    'one of several entries': createDeclaredCase(
      withHeaders({ link: `</a,b.css>; rel=preload; title="x, y", ${entry}` }),
    ),
    'one of several headers': createDeclaredCase(
      withHeaders({ link: ['</wp-json/>; rel="https://api.w.org/"', entry] }),
    ),
    'a header ignores the base': createDeclaredCase(
      withHeaders({ link: entry }, createHtmlResponse('<base href="http://cdn.example/">')),
    ),
    'a base after the link': createDeclaredCase(
      createHtmlResponse(`${createFeedLinkTag('latest')}<base href="/out/">`),
    ),
    'the first base with an href': createDeclaredCase(
      createHtmlResponse(`<base target="_top"><base href="/out/"><base href="/x/">${createFeedLinkTag('latest')}`),
    ),
    'a base on another host': createDeclaredCase(
      createHtmlResponse(`<base href="http://cdn.example/a/">${createFeedLinkTag('latest')}`),
      'http://cdn.example/a/latest',
    ),
    'a header and a tag': {
      pages: {
        '/': withHeaders({ link: entry }, createHtmlResponse(createFeedLinkTag('/b'))),
        '/out/latest': FEED,
        '/b': createRssResponse('Maps'),
      },
      feeds: ['/out/latest', '/b'],
    },
  });
});

describe('feeds that fail', () => {
  const page = createHtmlResponse(createFeedLinkTag('/gone'));
  defineCrawlTests({
    'a dead one gets a row': { pages: { '/': page }, failed: { '/gone': 'HttpError' }, requests: 12 },
    'one that is a page gets a row': {
      pages: { '/': page, '/gone': createHtmlResponse() },
      failed: { '/gone': 'NotAFeed' },
    },
    'one that loops gets a row': {
      pages: { '/': page, '/gone': createRedirectResponse('/gone', 302) },
      failed: { '/gone': 'BadRedirect' },
      requests: 12,
    },
    'discovery continues with anchors': {
      pages: { '/': createHtmlResponse(createFeedLinkTag('/gone'), '<a href="/new">RSS</a>'), '/new': FEED },
      feeds: ['/new'],
      failed: { '/gone': 'HttpError' },
    },
    'one that is a page of feeds leads to them': {
      pages: { '/': page, '/gone': createHtmlResponse('', '<a href="/out/a.rss">Moths</a>'), '/out/a.rss': FEED },
      feeds: ['/out/a.rss'],
      failed: { '/gone': 'NotAFeed' },
    },
    'one with a generic type gets no row': {
      pages: { '/': createHtmlResponse(createFeedLinkTag('/data', '', 'text/xml')), '/data': '<data/>' },
    },
    'one with a token is not fetched': {
      pages: { '/': createHtmlResponse(createFeedLinkTag('/f?token=abc')), '/f?token=abc': FEED },
      notRequested: ['/f?token=abc'],
    },
  });
});

describe('aliases and duplicates', () => {
  const createTwoFeedCase = (first, second, feeds) => ({
    pages: {
      '/': createHtmlResponse(createFeedLinkTag('/long/one') + createFeedLinkTag('/b')),
      '/long/one': first,
      '/b': second,
    },
    feeds,
  });
  const many = [7, 6, 5, 4, 3, 2, 1].map((n) => ({ title: `Note ${n}`, link: `${SITE}/${n}` }));
  const mapItems = (transform) => many.map((item) => ({ ...item, ...transform(item) }));
  const full = createRssResponse('Log', { items: many });
  const json = {
    version: 'https://jsonfeed.org/version/1.1',
    items: many.map(({ link }) => ({ id: link, url: link })),
  };
  const unlinked = mapItems(() => ({ link: undefined }));
  defineCrawlTests({
    'RSS and JSON': createTwoFeedCase(full, { body: JSON.stringify(json) }, ['/b']),
    'in another order': createTwoFeedCase(full, createAtomResponse('Log', { items: many.toReversed() }), ['/b']),
    'truncated to different lengths': createTwoFeedCase(
      full,
      createAtomResponse('Log (Atom)', { items: many.slice(0, 5) }),
      ['/b'],
    ),
    'with tracking parameters in item links': createTwoFeedCase(
      full,
      createAtomResponse('L', { items: mapItems(({ link }) => ({ link: `${link}?utm_source=a` })) }),
      ['/b'],
    ),
    'without links': createTwoFeedCase(
      createRssResponse('A', { items: unlinked }),
      createAtomResponse('B', { items: unlinked }),
      ['/b'],
    ),
    'a section that shares some items': createTwoFeedCase(
      full,
      createRssResponse('Moths', { items: many.slice(0, 5) }),
      ['/long/one', '/b'],
    ),
    'one title and other items': createTwoFeedCase(full, createRssResponse('Log'), ['/long/one', '/b']),
    'items that differ only in a query': createTwoFeedCase(
      createRssResponse('A', { items: [{ link: `${SITE}/?id=1` }] }),
      createRssResponse('A', { items: [{ link: `${SITE}/?id=2` }] }),
      ['/long/one', '/b'],
    ),
    'a temporary redirect to the other': createTwoFeedCase(createRedirectResponse('/b', 302), FEED, ['/b']),
    'a permanent redirect to a longer URL': createTwoFeedCase(FEED, createRedirectResponse('/long/one', 308), [
      '/long/one',
    ]),
    'a temporary redirect keeps the URL': {
      pages: {
        '/': createHtmlResponse(createFeedLinkTag('/f')),
        '/f': createRedirectResponse('http://cdn.example/x', 307),
        'http://cdn.example/x': FEED,
      },
      feeds: ['/f'],
    },
    'only the leading permanent redirects count': {
      pages: {
        '/': createHtmlResponse(createFeedLinkTag('/a')),
        '/a': createRedirectResponse('/b'),
        '/b': createRedirectResponse('/c', 302),
        '/c': createRedirectResponse('/d'),
        '/d': FEED,
      },
      feeds: ['/b'],
    },
    'www and bare': {
      pages: {
        '/': createHtmlResponse(createFeedLinkTag('http://www.site.example/f') + createFeedLinkTag('/f')),
        '/f': FEED,
        'http://www.site.example/f': FEED,
      },
      feeds: ['/f'],
    },
    'https and http, of which one is dead': {
      pages: {
        '/': createHtmlResponse(createFeedLinkTag('/f') + createFeedLinkTag('https://site.example/f')),
        'https://site.example/f': FEED,
      },
      feeds: ['https://site.example/f'],
    },
    'two sites that advertise one feed': {
      links: ['/', 'http://other.example/'],
      pages: {
        '/': createHtmlResponse(createFeedLinkTag('/f')),
        'http://other.example/': createHtmlResponse(createFeedLinkTag(`${SITE}/f`)),
        '/f': FEED,
      },
      feeds: ['/f'],
    },
    'a feed that is linked and advertised': {
      links: ['/', '/a.rss'],
      pages: { '/': createHtmlResponse(createFeedLinkTag('/a.rss')), '/a.rss': FEED },
      feeds: ['/a.rss'],
    },
    'two sites with the same items': {
      links: ['/a.rss', 'http://other.example/a.rss'],
      pages: { '/a.rss': FEED, 'http://other.example/a.rss': FEED },
      feeds: ['/a.rss', 'http://other.example/a.rss'],
    },
  });
});

describe('many feeds', () => {
  const sections = Array.from({ length: 14 }, (_, n) => `/section/${n}/news.rss`);
  const createFeeds = (paths) => Object.fromEntries(paths.map((path) => [path, createRssResponse(path)]));
  const createPage = (paths) => createHtmlResponse(paths.map((path) => createFeedLinkTag(path)).join(''));
  const pairs = sections.slice(0, 8).flatMap((path) => [`${path}.atom`, path]);
  defineCrawlTests({
    'at most 10 a page': {
      pages: { '/': createPage(sections), ...createFeeds(sections) },
      feeds: sections.slice(0, 10),
    },
    'the main feed is among them even if it comes last': {
      pages: { '/': createPage([...sections, '/rss.xml']), ...createFeeds([...sections, '/rss.xml']) },
      feeds: ['/rss.xml', ...sections.slice(0, 9)],
    },
    'duplicates count once': {
      pages: {
        '/': createPage(pairs),
        ...Object.fromEntries(
          pairs.map((path) => [path, createRssResponse('News', { items: createItems(path.replace('.atom', '')) })]),
        ),
      },
      feeds: sections.slice(0, 8),
    },
    'links with a generic type cannot exceed the budget': {
      pages: { '/': createHtmlResponse(sections.map((path) => createFeedLinkTag(path, '', 'text/xml')).join('')) },
      requests: 12,
    },
    'one per site is the shortest that parses': {
      options: { onePerSite: true },
      pages: { '/': createPage(['/longer', '/x', '/short']), ...createFeeds(['/longer', '/short']) },
      feeds: ['/short'],
    },
  });
});

describe('feeds of one article, tag or author', () => {
  const createSubfeedCase = (link, subfeed) => ({
    links: [link],
    pages: {
      [link]: createHtmlResponse(createFeedLinkTag(subfeed) + createFeedLinkTag('/all')),
      [subfeed]: createRssResponse('Part'),
      '/all': FEED,
    },
    feeds: ['/all'],
  });
  const createSectionCase = (link, feed) => ({ ...createSubfeedCase(link, feed), feeds: ['/all', feed] });
  defineCrawlTests({
    'a tag': createSubfeedCase('/tag/moths/', '/tag/moths/feed/'),
    'a tag in a query': createSubfeedCase('/', '/rss?tag=moths'),
    'an author': createSubfeedCase('/author/ann/', '/author/ann/feed/'),
    'a Drupal term': createSubfeedCase('/', '/taxonomy/term/203/feed'),
    'a forum topic': createSubfeedCase('/t/glue/1234', '/t/glue/1234.rss'),
    'an article': createSubfeedCase('/2023/05/glue/', '/2023/05/glue/updates.xml'),
    "a wiki page's history": createSubfeedCase('/wiki/Glue', '/index.php?title=Glue&feed=atom&action=history'),
    'a category is a section': createSectionCase('/category/moths/', '/category/moths/feed/'),
    'a show is a section': createSectionCase('/podcasts/the-moth-hour/', '/podcasts/the-moth-hour/episodes.xml'),
    'a parameter named p is not always a post': createSectionCase('/', '/?p=rss'),
    'the home page has a site feed': {
      links: ['/tag/a/'],
      pages: {
        '/tag/a/': createHtmlResponse(createFeedLinkTag('rss')),
        '/tag/a/rss': createRssResponse('A'),
        '/': createHtmlResponse(createFeedLinkTag('/all')),
        '/all': FEED,
      },
      feeds: ['/all'],
    },
    'there is no site feed': {
      links: ['/blog/tag/a/'],
      pages: {
        '/blog/tag/a/': createHtmlResponse(createFeedLinkTag('rss')),
        '/blog/tag/a/rss': FEED,
        '/': createHtmlResponse(),
      },
      feeds: ['/blog/tag/a/rss'],
    },
    'there is no site feed, and the subfeed is an anchor': {
      links: ['/blog/tag/a/'],
      pages: {
        '/blog/tag/a/': createHtmlResponse('', '<a href="rss">RSS</a>'),
        '/blog/tag/a/rss': FEED,
        '/': createHtmlResponse(),
      },
      feeds: ['/blog/tag/a/rss'],
    },
    'one that is linked directly': {
      links: ['/', '/tag/a/feed/'],
      pages: {
        '/': createHtmlResponse(createFeedLinkTag('/all') + createFeedLinkTag('/tag/a/feed/')),
        '/tag/a/feed/': createRssResponse('A'),
        '/all': FEED,
      },
      feeds: ['/all', '/tag/a/feed/'],
    },
  });
});

describe('a URL that returns a page or a feed by content negotiation', () => {
  const negotiateContent = (page) => (_, request) =>
    request.headers.accept.startsWith('text/html') ? page : createRssResponse('News');
  defineCrawlTests({
    'linked directly': {
      links: ['/feed.xml'],
      pages: { '/feed.xml': negotiateContent(createHtmlResponse()) },
      feeds: ['/feed.xml'],
    },
    'behind an anchor': {
      pages: {
        '/': createHtmlResponse('', '<a href="/subscribe">RSS</a>'),
        '/subscribe': negotiateContent(createHtmlResponse()),
      },
      feeds: ['/subscribe'],
    },
    'advertised by itself': {
      links: ['/news'],
      pages: { '/news': negotiateContent(createHtmlResponse(createFeedLinkTag('/news'))) },
      feeds: ['/news'],
    },
    'a page that only claims to be one gives no row': {
      links: ['/news'],
      pages: { '/news': createHtmlResponse(createFeedLinkTag('/news')) },
    },
  });
});
