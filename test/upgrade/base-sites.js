// The simulated sites of the base fixture: as they were when it was written, and as the tests find them.
import {
  createFeedLinkTag,
  createHtmlResponse,
  createRedirectResponse,
  createRssResponse,
} from '../support/mock-web.js';

const createBlog = (host, title, extra = '') => ({
  [`http://${host}/`]: createHtmlResponse(createFeedLinkTag('/feed.xml')),
  [`http://${host}/feed.xml`]: createRssResponse(title, { extra }),
});
const createAnchorPage = (href) => createHtmlResponse('', `<a href="${href}">RSS</a>`);
const createItem = (title, link, extra) => ({ title, link, extra });

const CATALOG_PAGES = {
  ...createBlog('garden.example', 'Kitchen Garden', '<language>en</language><category>compost</category>'),
  ...createBlog('sterne.example', 'Sterne und Planeten', '<language>de</language>'),
  ...createBlog('bikes.example', 'Old Bicycles'),
  ...createBlog('stale.example', 'Stale Bread'),
  ...createBlog('posted.example', 'Posted Early'),
  ...createBlog('missed.example', 'Posted Late'),
  'http://feedless.example/': createHtmlResponse(),
  'http://short.example/Ab3': createRedirectResponse('http://garden.example/'),
};

/**
 * Interrupted discoveries. The request for `pendingUrl` returned 503 or, with `hangs`, was still open when the crawl was
 * killed. A resumed discovery finds `feed` without another request for `link`.
 */
export const DISCOVERIES = [
  {
    name: 'an advertised feed',
    link: 'http://tag.example/post',
    pendingUrl: 'http://tag.example/main.xml',
    feed: 'http://tag.example/main.xml',
    pages: { 'http://tag.example/post': createHtmlResponse(createFeedLinkTag('/main.xml')) },
  },
  {
    name: 'a feed on another site',
    link: 'http://away.example/post',
    pendingUrl: 'http://files.example/away.xml',
    hangs: true,
    feed: 'http://files.example/away.xml',
    pages: { 'http://away.example/post': createHtmlResponse(createFeedLinkTag('http://files.example/away.xml')) },
  },
  {
    name: "a platform's rule",
    link: 'http://social.example/@ada/109876543210987654',
    pendingUrl: 'http://social.example/@ada.rss',
    feed: 'http://social.example/@ada.rss',
  },
  {
    name: 'an anchor',
    link: 'http://anchor.example/post',
    pendingUrl: 'http://anchor.example/latest.rss',
    feed: 'http://anchor.example/latest.rss',
    pages: { 'http://anchor.example/post': createAnchorPage('/latest.rss') },
  },
  {
    name: 'the home page, with the common paths still untried',
    link: 'http://home.example/post',
    pendingUrl: 'http://home.example/',
    feed: 'http://home.example/feed',
    pages: { 'http://home.example/post': createHtmlResponse(), 'http://home.example/': createHtmlResponse() },
  },
  {
    name: 'a wrong common path, with the right one still untried',
    link: 'http://guess.example/',
    pendingUrl: 'http://parked.example/gone.xml',
    hangs: true,
    feed: 'http://guess.example/atom.xml',
    pages: {
      'http://guess.example/': createHtmlResponse(),
      'http://guess.example/feed': createRedirectResponse('http://parked.example/gone.xml'),
    },
  },
  {
    name: "a tag's feed, as the last resort",
    link: 'http://narrow.example/',
    pendingUrl: 'http://narrow.example/tag/tea/feed/',
    feed: 'http://narrow.example/tag/tea/feed/',
    pages: { 'http://narrow.example/': createHtmlResponse(createFeedLinkTag('/tag/tea/feed/')) },
  },
];

/** Links to different path prefixes of one site, which are coalesced into one task. */
export const COALESCED_LINKS = ['news', 'sport', 'arts'].map((name) => ({
  link: `http://folders.example/${name}/story`,
  feed: `http://folders.example/${name}/all.rss`,
}));

const NEWS_ITEMS = [
  createItem(
    'With a date',
    'http://news.example/dated',
    '<guid>n3</guid><pubDate>Mon, 02 Mar 2026 09:00:00 GMT</pubDate>',
  ),
  createItem('Its page is late', 'http://news.example/late', '<guid>n2</guid>'),
  createItem('Only a link', 'http://news.example/linked'),
  createItem('Only a title'),
];
const ALERT_ITEMS = [
  createItem('Comet in the title', 'http://sky.example/1'),
  createItem('In the page', 'http://sky.example/2'),
];

export const ALERTS_OPML =
  '<opml><body><outline text="Sky" xmlUrl="http://sky.example/feed.xml" pattern="(?i)comet"/></body></opml>';
export const COLUMNS = 'feedItemTitle:title,fullText:html';

const createArticle = (text) => createHtmlResponse('', `<p>${text}</p>`);

function createPages(getNewItems) {
  return {
    ...CATALOG_PAGES,
    ...Object.assign({}, ...DISCOVERIES.map(({ pages, feed }) => ({ ...pages, [feed]: createRssResponse(feed) }))),
    ...Object.assign(
      {},
      ...COALESCED_LINKS.map(({ link, feed }) => ({
        [link]: createHtmlResponse(createFeedLinkTag(feed)),
        [feed]: createRssResponse(feed),
      })),
    ),
    'http://news.example/feed.xml': createRssResponse('News', {
      items: [...getNewItems('news.example'), ...NEWS_ITEMS],
    }),
    'http://news.example/late': createArticle('The late article'),
    'http://diary.example/feed.xml': createRssResponse('Diary'),
    'http://sky.example/feed.xml': createRssResponse('Sky', {
      items: [...getNewItems('sky.example'), ...ALERT_ITEMS],
    }),
    'http://sky.example/1': createArticle('Nothing here'),
    'http://sky.example/2': createArticle('A comet at dawn'),
  };
}

export const createOriginalPages = () => createPages(() => []);
export const createCurrentPages = () => createPages((host) => [createItem('A new comet', `http://${host}/new`)]);
