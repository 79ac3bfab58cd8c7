// The simulated sites of the extended fixture, whose stored records have every optional field.
// The generator defers each task that reaches a site named `deferred-*`, so that the task is stored in that state.
import { createResponseRecord } from '../sources/warc-fixtures.js';
import {
  createFeedLinkTag,
  createHtmlResponse,
  createItems,
  createRedirectResponse,
  createRssResponse,
} from '../support/mock-web.js';

export const getFeedUrl = (name) => `http://${name}.example/feed.xml`;
export const getHomeUrl = (name) => `http://${name}.example/`;

const VALIDATOR_HEADERS = { etag: '"v1"', 'last-modified': 'Tue, 03 Mar 2026 09:00:00 GMT' };
const ADULT_RATING = '<meta name="rating" content="adult">';
const NOINDEX = '<meta name="robots" content="noindex">';
const PUBLICATION_DATE = '<pubDate>Mon, 02 Mar 2026 09:00:00 GMT</pubDate>';

const addHeaders = (reply, headers) => ({ ...reply, headers: { ...reply.headers, ...headers } });
const createFeedLinks = (...urls) => urls.map((url) => createFeedLinkTag(url)).join('');
const createBlogrollLink = (url) => `<link rel="blogroll" type="text/xml" href="${url}">`;
const createPodroll = (url) => `<podcast:podroll><podcast:remoteItem feedUrl="${url}"/></podcast:podroll>`;
const createOpml = (outlines) => ({ body: `<opml version="2.0"><body>${outlines}</body></opml>` });
const createArticle = (text) => createHtmlResponse('', `<article><p>${text}</p></article>`);
const mergePages = (pageMaps) => Object.assign({}, ...pageMaps);

function createBlog(name, { head = '', extra } = {}) {
  return {
    [getHomeUrl(name)]: createHtmlResponse(createFeedLinkTag('/feed.xml') + head),
    [getFeedUrl(name)]: createRssResponse(name, { extra }),
  };
}

/** Pages at `baseUrl` + each of `names`, each of which advertises its own feed and `sharedFeedUrls`. */
function createSubsites(baseUrl, names, sharedFeedUrls = []) {
  return mergePages(
    names.map((name) => ({
      [`${baseUrl}${name}/post`]: createHtmlResponse(createFeedLinks(...sharedFeedUrls, `${baseUrl}${name}/feed.xml`)),
      [`${baseUrl}${name}/feed.xml`]: createRssResponse(`${baseUrl}${name}`),
    })),
  );
}

export const ACCOUNT_NAMES = [...'abcdefghijkl'].map((letter) => `user-${letter}`);

export const BROKEN_TLS_HOST = 'broken-tls.example';
export const BLOCKED_REDIRECT_URL = 'http://to-blocked.example/post';

const HISTORY_PAGES = mergePages([
  createSubsites(getHomeUrl('accounts'), ACCOUNT_NAMES),
  createSubsites('http://shows.example/podcasts/', ['one', 'two']),
  createSubsites(getHomeUrl('paper'), ['sport', 'arts'], [getFeedUrl('paper')]),
  createBlog('paper'),
  createBlog('direct'),
  createBlog('hidden', { head: NOINDEX }),
  {
    'http://short.example/Ab3': createRedirectResponse(getHomeUrl('direct')),
    [BLOCKED_REDIRECT_URL]: createRedirectResponse(getHomeUrl('blocked')),
    'http://company.example/about': createHtmlResponse(),
    'http://company.example/products/': createHtmlResponse(),
    [getHomeUrl('company')]: createHtmlResponse(),
    [getHomeUrl('quick')]: createHtmlResponse(),
  },
]);

/** Links whose crawl completes, and leaves every kind of crawl history. */
export const HISTORY_LINKS = [
  ...ACCOUNT_NAMES.map((name) => `http://accounts.example/${name}/post`),
  ...['one', 'two'].map((name) => `http://shows.example/podcasts/${name}/post`),
  ...['sport', 'arts'].map((name) => `http://paper.example/${name}/post`),
  getFeedUrl('direct'),
  getHomeUrl('hidden'),
  `https://${BROKEN_TLS_HOST}/`,
  'http://short.example/Ab3',
  'http://company.example/about',
  'http://company.example/products/',
  'http://company.example/missing.rss',
  'http://company.example/Xy7',
];

const DISCOVERY_PAGES = mergePages([
  ...['bare', 'moved', 'recommended', 'listed', 'podroll', 'posted', 'labelled'].map((name) =>
    createBlog(`deferred-${name}`),
  ),
  ...['from-opml', 'from-podroll', 'from-page', 'from-archive'].map((name) => createBlog(name)),
  createSubsites(getHomeUrl('deferred-coalesced'), ['one', 'two']),
  createSubsites(getHomeUrl('requeued'), ['one', 'two']),
  createBlog('roll', { head: createBlogrollLink('/roll.opml') + createBlogrollLink('/moved.opml') }),
  createBlog('podcast', { extra: createPodroll(getFeedUrl('deferred-podroll')) }),
  {
    'https://deferred-bare.example/': createRedirectResponse(getHomeUrl('deferred-bare')),
    'http://short.example/Cd4': createRedirectResponse(getHomeUrl('deferred-moved')),
    'http://roll.example/roll.opml': createOpml(
      `<outline htmlUrl="${getHomeUrl('deferred-recommended')}"/><outline text="Listed" xmlUrl="${getFeedUrl('deferred-listed')}"/>`,
    ),
    'http://roll.example/moved.opml': createRedirectResponse('http://deferred-opml.example/roll.opml'),
    'http://deferred-opml.example/roll.opml': createOpml(`<outline xmlUrl="${getFeedUrl('from-opml')}"/>`),

    [getHomeUrl('rich')]: createHtmlResponse(
      createFeedLinks('/old.xml', '/duplicate.xml', '/comments/feed/', '/tag/tea/feed/', '/gone.xml') +
        createFeedLinkTag('/hosted.xml', 'Hosted') +
        createFeedLinkTag('/last.xml') +
        `${createBlogrollLink('/roll.opml')}${ADULT_RATING}<meta name="generator" content="Hugo 0.120">`,
    ),
    'http://rich.example/old.xml': createRedirectResponse('/feed.xml'),
    [getFeedUrl('rich')]: addHeaders(
      createRssResponse('rich', {
        items: createItems('rich').map((item) => ({ ...item, extra: PUBLICATION_DATE })),
        extra: createPodroll(getFeedUrl('from-podroll')),
      }),
      VALIDATOR_HEADERS,
    ),
    'http://rich.example/duplicate.xml': createRssResponse('rich'),
    'http://rich.example/hosted.xml': addHeaders(createRedirectResponse(getFeedUrl('deferred-host')), {
      'set-cookie': 'id=1',
    }),
    [getFeedUrl('deferred-host')]: createRssResponse('hosted', { link: getHomeUrl('rich') }),
    'http://rich.example/last.xml': createRssResponse('last'),
    'http://rich.example/roll.opml': createOpml(`<outline xmlUrl="${getFeedUrl('from-page')}"/>`),

    // The link itself is a 404, and the home page links to a page that lists feeds.
    [getHomeUrl('anchors')]: createHtmlResponse(
      '',
      '<a href="/feeds">RSS feeds</a> <a href="http://other.example/x.rss">RSS</a>',
    ),
    'http://anchors.example/feeds': createHtmlResponse(
      '',
      '<a href="/first.rss">RSS</a> <a href="/second.rss">RSS</a>',
    ),
    'http://anchors.example/first.rss': createRedirectResponse(getFeedUrl('deferred-anchor')),
    [getFeedUrl('deferred-anchor')]: createRssResponse('first', { link: getHomeUrl('anchors') }),
    'http://anchors.example/second.rss': createRssResponse('second'),

    'http://negotiated.example/blog': (_, { headers }) =>
      headers.accept.startsWith('text/html')
        ? createHtmlResponse(createFeedLinkTag('/blog'))
        : createRedirectResponse(getFeedUrl('deferred-negotiated')),
    [getFeedUrl('deferred-negotiated')]: createRssResponse('negotiated'),
    'http://paper.example/travel/post': createHtmlResponse(createFeedLinkTag(getFeedUrl('deferred-travel'))),
    [getFeedUrl('deferred-travel')]: createRssResponse('travel'),
    'http://ended.example/feed.xml': createRedirectResponse(getFeedUrl('ended-target'), 302),
    [getFeedUrl('ended-target')]: createRssResponse('ended'),
  },
]);

/** Links whose crawl leaves a stored task. */
export const DEFERRED_LINKS = [
  'deferred-bare.example',
  'http://short.example/Cd4',
  ...['deferred-coalesced', 'requeued'].flatMap((name) =>
    ['one', 'two'].map((path) => `${getHomeUrl(name)}${path}/post`),
  ),
  ...['roll', 'podcast', 'rich'].map(getHomeUrl),
  'http://anchors.example/missing',
  'http://negotiated.example/blog',
  'http://paper.example/travel/post',
  getFeedUrl('ended'),
];

export const SUBFEED_URL = 'http://deferred-subfeed.example/tag/tea/feed/';
export const ARCHIVE_LIST_URL = 'http://archive.example/warc.paths';
const createArchivedBlog = (name, head = '') =>
  createResponseRecord(getHomeUrl(name), createFeedLinkTag('/feed.xml') + head);
/** The records of each archive. When the fixture was written, `failed` was a 404 and `partial` lacked its last record. */
export const ARCHIVES = {
  complete: [
    createArchivedBlog(
      'deferred-archived',
      `${ADULT_RATING}${createBlogrollLink('/roll.opml')}<link rel="alternate" type="text/xml" href="/maybe.xml">`,
    ),
    createArchivedBlog('deferred-noindex', NOINDEX),
    createResponseRecord(getHomeUrl('deferred-subfeed'), createFeedLinkTag('/tag/tea/feed/')),
  ],
  failed: [createArchivedBlog('archived-failed')],
  partial: [createArchivedBlog('archived-first'), createArchivedBlog('archived-last')],
};
export const getArchiveUrl = (name) => `http://archive.example/${name}.warc`;

export function createArchiveReply(name, { headers }) {
  const bytes = Buffer.concat(ARCHIVES[name]);
  const start = Number(/\d+/.exec(headers.range ?? '0')[0]);
  const range = start > 0 && { 'content-range': `bytes ${start}-${bytes.length - 1}/${bytes.length}` };
  return {
    status: range ? 206 : 200,
    headers: { etag: '"1"', 'content-length': bytes.length - start, ...range },
    body: bytes.subarray(start),
  };
}

const ARCHIVE_PAGES = mergePages([
  ...['deferred-archived', 'deferred-noindex', 'archived-failed', 'archived-first', 'archived-last'].map((name) =>
    createBlog(name),
  ),
  ...Object.keys(ARCHIVES).map((name) => ({
    [getArchiveUrl(name)]: (_, request) => createArchiveReply(name, request),
  })),
  {
    [SUBFEED_URL]: createRssResponse('tea'),
    [ARCHIVE_LIST_URL]: { body: Object.keys(ARCHIVES).map(getArchiveUrl).join('\n') },
    'http://deferred-archived.example/roll.opml': createOpml(`<outline xmlUrl="${getFeedUrl('from-archive')}"/>`),
  },
]);

/** Feeds that are two days old in the catalog, named for what their next fetch finds. */
export const STALE_NAMES = ['renamed', 'forbidden', 'unlisted', 'edited', 'redirected', 'refetched'];
export const createStalePages = () => mergePages(STALE_NAMES.map((name) => createBlog(name)));

const REFRESH_PAGES = {
  [getFeedUrl('renamed')]: createRedirectResponse('/new.xml'),
  'http://renamed.example/new.xml': createRssResponse('renamed'),
  'http://forbidden.example/robots.txt': { body: 'User-agent: *\nDisallow: /' },
  [getFeedUrl('unlisted')]: createRssResponse('unlisted', { extra: '<itunes:block>yes</itunes:block>' }),
  [getFeedUrl('edited')]: createRssResponse('edited again'),
  [getFeedUrl('redirected')]: createRedirectResponse(getFeedUrl('deferred-refresh')),
  [getFeedUrl('deferred-refresh')]: createRssResponse('redirected'),
  [getFeedUrl('refetched')]: createRedirectResponse(getFeedUrl('deferred-refetch')),
  [getFeedUrl('deferred-refetch')]: createRssResponse('refetched'),
};

export const JOURNAL_COLUMNS = 'feedItemTitle:title,fullText:html,bestGuessRelevantText:text';
export const WATCH_OPML = `<opml><body><outline text="Journal" xmlUrl="${getFeedUrl('journal')}" pattern="(?i)comet"/></body></opml>`;

function createAtomEntry(id, title, url) {
  return `<entry xml:lang="en"><id>${id}</id><title type="html">${title}</title><link href="${url}"/>
    <link rel="enclosure" type="audio/mpeg" length="12" title="Audio" hreflang="en" href="${url}.mp3"/>
    <published>2026-03-01T09:00:00Z</published><updated>2026-03-02T09:00:00Z</updated><rights>CC0</rights>
    <author><name>Ada</name><email>ada@journal.example</email><uri>http://journal.example/ada</uri></author>
    <contributor><name>Bob</name></contributor><category term="sky" scheme="urn:topics" label="Sky"/>
    <summary>Summary of ${id}</summary><content type="html">&lt;p>Content of ${id}&lt;/p></content></entry>`;
}

const FOLLOW_PAGES = {
  [getFeedUrl('journal')]: {
    headers: VALIDATOR_HEADERS,
    body: `<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="en"><title>Journal</title><subtitle>Notes</subtitle>
      <link href="http://journal.example/"/><rights>CC0</rights><logo>/logo.png</logo><updated>2026-03-02T09:00:00Z</updated>
      ${createAtomEntry('j1', 'Comet with a page', 'http://journal.example/1')}
      ${createAtomEntry('j2', 'Redirected page', 'http://journal.example/2')}
      ${createAtomEntry('j3', 'Comet with a failing page', 'http://journal.example/3')}</feed>`,
  },
  'http://journal.example/1': createArticle('The first article'),
  'http://journal.example/2': createRedirectResponse('http://deferred-article.example/2'),
  'http://deferred-article.example/2': createArticle('A comet after a redirect'),
  'http://journal.example/3': createArticle('A comet after a retry'),
  [getFeedUrl('scheduled')]: createRssResponse('scheduled', {
    extra: '<ttl>90</ttl><skipHours><hour>3</hour></skipHours><skipDays><day>Sunday</day></skipDays>',
  }),
  [getFeedUrl('polled')]: createRedirectResponse(getFeedUrl('deferred-poll'), 302),
  [getFeedUrl('deferred-poll')]: createRssResponse('polled'),
};

export function createExtendedPages() {
  return mergePages([
    HISTORY_PAGES,
    DISCOVERY_PAGES,
    ARCHIVE_PAGES,
    createStalePages(),
    REFRESH_PAGES,
    FOLLOW_PAGES,
    createBlog('crashing'),
  ]);
}
