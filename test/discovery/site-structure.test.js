import { describe } from 'vitest';
import {
  createFeedLinkTag,
  createHtmlResponse,
  createRedirectResponse,
  createRssResponse,
} from '../support/mock-web.js';
import { defineCrawlTests, SITE } from './crawl-case.js';

const FEED = createRssResponse('Moths', { link: `${SITE}/` });
const createMenu = (...hrefs) => hrefs.map((href) => `<a href="${href}">Item</a>`).join('');
const createAdvertisingPage = (href) => createHtmlResponse(createFeedLinkTag(href));

describe('section index pages', () => {
  const createSectionCase = (anchor, sectionPage, feed = '/out/latest') => ({
    pages: { '/': createHtmlResponse('', anchor), [sectionPage]: createAdvertisingPage(feed), [feed]: FEED },
    feeds: [feed],
    requests: 3,
  });
  defineCrawlTests({
    'by its path': createSectionCase(createMenu('/about/', 'en/news/'), '/en/news/'),
    'by its file name, with a fragment': createSectionCase(createMenu('posts.html#category=a'), '/posts.html'),
    'by its label': createSectionCase('<A class=x HREF=/thoughts><span> My Blog </span></A>', '/thoughts'),
    'a blog before other sections': createSectionCase(createMenu('/releases/', '/blog/'), '/blog/'),
    'on a subdomain': createSectionCase(
      createMenu('http://blog.site.example/'),
      'http://blog.site.example/',
      'http://blog.site.example/out',
    ),
    "on the site's own host, if the link is to a mirror": createSectionCase(
      createMenu('http://site.pages.example/journal/'),
      '/journal/',
    ),
    'that redirects to a subdomain, and whose tag makes its anchors needless': {
      pages: {
        '/': createHtmlResponse('', createMenu('/news')),
        '/news': createRedirectResponse('http://press.site.example/'),
        'http://press.site.example/': createHtmlResponse(createFeedLinkTag('/out'), '<a href="/a.rss">RSS</a>'),
        'http://press.site.example/out': FEED,
      },
      feeds: ['http://press.site.example/out'],
      requests: 4,
    },
    'with only an anchor': {
      pages: {
        '/': createHtmlResponse('', createMenu('/notes/')),
        '/notes/': createHtmlResponse('', '<a href="/out/latest">RSS</a>'),
        '/out/latest': FEED,
      },
      feeds: ['/out/latest'],
    },
    'with a common path beside it': {
      pages: {
        '/': createHtmlResponse('', createMenu('/essays/')),
        '/essays/': createHtmlResponse(),
        '/essays/index.xml': FEED,
      },
      feeds: ['/essays/index.xml'],
    },
    'the second, if the first has no feed': {
      pages: {
        '/': createHtmlResponse('', createMenu('/news/', '/updates/', '/log/')),
        '/news/': createHtmlResponse(),
        '/updates/': createAdvertisingPage('/out/latest'),
        '/out/latest': FEED,
      },
      feeds: ['/out/latest'],
      notRequested: ['/log/'],
    },
    "not another site's": {
      pages: { '/': createHtmlResponse('', '<a href="http://friend.example/blog/">Blog</a>') },
      notRequested: ['http://friend.example/blog/', '/blog/'],
    },
    "not the host's, for an account": {
      links: ['/~ann/'],
      pages: { '/~ann/': createHtmlResponse('', createMenu('/news/')) },
      notRequested: ['/news/'],
    },
  });
});

describe('a site under a base path', () => {
  const createItemsAt = (...links) => links.map((link) => ({ title: link, link: SITE + link }));
  const createSlugCase = (items, feeds) => ({
    links: ['/moths-of-kent/'],
    pages: {
      '/': createAdvertisingPage('/all'),
      '/all': FEED,
      '/moths-of-kent/': createAdvertisingPage('feed/'),
      '/moths-of-kent/feed/': createRssResponse('Kent', { items }),
    },
    feeds,
  });
  defineCrawlTests({
    'its home page advertises the feed': {
      links: ['/kit/guide/setup/'],
      pages: {
        '/': createHtmlResponse(),
        '/kit/guide/setup/': createHtmlResponse('', createMenu('../', '../../index.html')),
        '/kit/': createAdvertisingPage('out'),
        '/kit/out': FEED,
      },
      feeds: ['/kit/out'],
    },
    'common paths are tried below it': {
      links: ['/kit/guide/setup/'],
      pages: { '/kit/guide/setup/': createHtmlResponse('', createMenu('/kit/')), '/kit/atom.xml': FEED },
      feeds: ['/kit/atom.xml'],
      notRequested: ['/feed'],
    },
    "its generator's path, if the host has no home page": {
      links: ['/kit/guide/setup.html'],
      pages: {
        '/kit/guide/setup.html': createHtmlResponse('<meta name="generator" content="Pelican">'),
        '/kit/feeds/all.atom.xml': FEED,
      },
      feeds: ['/kit/feeds/all.atom.xml'],
      requests: 3,
    },
    'an advertised URL that lacks it': {
      links: ['/diary/2024/may.html'],
      pages: { '/diary/2024/may.html': createAdvertisingPage('/out/all.rss'), '/diary/out/all.rss': FEED },
      feeds: ['/diary/out/all.rss'],
      failed: { '/out/all.rss': 'HttpError' },
    },
    'a name like a slug, with items below it': createSlugCase(createItemsAt('/moths-of-kent/may/'), [
      '/moths-of-kent/feed/',
    ]),
    'an article of that name is no site': createSlugCase(createItemsAt('/moths-of-kent/', '/other/'), ['/all']),
  });
});

describe('advertised feeds that are not the main feed', () =>
  defineCrawlTests({
    "a section's empty feed does not end the discovery": {
      links: ['/contact/'],
      pages: {
        '/contact/': createAdvertisingPage('rss.xml'),
        '/contact/rss.xml': createRssResponse('Contact', { items: [] }),
        '/': createAdvertisingPage('/all'),
        '/all': FEED,
      },
      feeds: ['/all', '/contact/rss.xml'],
    },
    'a URL with a placeholder is not requested, unlike one with a GUID': {
      pages: {
        '/': createHtmlResponse(
          [
            '/{lang}/a.xml',
            '/{{ site.feed }}',
            '/<%= base %>/b.xml',
            '/feeds/%s.xml',
            '/c?d={% url %}',
            '/list?id={AB12-CD34}',
          ]
            .map((href) => createFeedLinkTag(href))
            .join(''),
        ),
        '/list?id={AB12-CD34}': FEED,
      },
      feeds: ['/list?id={AB12-CD34}'],
      requests: 2,
    },
    "Reddit's feeds are gone": {
      links: ['/', 'https://old.reddit.com/r/moths/', 'https://www.reddit.com/r/moths/.rss', 'https://redd.it/1a'],
      pages: {
        '/': createHtmlResponse(createFeedLinkTag('https://www.reddit.com/r/moths/.rss') + createFeedLinkTag('/all')),
        '/all': FEED,
      },
      feeds: ['/all'],
      requests: 2,
    },
  }));

describe('a link to Apple Podcasts', () => {
  const [showPage, feed] = ['https://podcasts.apple.com/gb/podcast/moths/id7', 'http://anchor.fm/s/7/podcast/rss'];
  const createShowCase = (link, feeds) => ({
    pages: {
      '/': createHtmlResponse('', `<a href="${showPage}"><img src="badge.png"></a>`),
      [showPage]: createHtmlResponse(`<script>{"feedUrl":"${feed}"}</script>`),
      [feed]: createRssResponse('Show', { link }),
    },
    feeds,
  });
  defineCrawlTests({
    'gives the feed if that names the site': createShowCase('https://www.site.example/show', [feed]),
    'gives nothing if it names only its host': createShowCase('http://anchor.fm/show', []),
  });
});
