import { describe, expect, test } from 'vitest';
import { parseAndClassifyLink } from '../../src/discovery/classify-link.js';
import {
  createFeedLinkTag,
  createHtmlResponse,
  createRedirectResponse,
  createRssResponse,
  startMockWeb,
} from '../support/mock-web.js';
import { crawlRows, defineCrawlTests } from './crawl-case.js';

const NAMES = ['ann', 'bob'];
const NUMBERS = { ann: '101', bob: '202' };
const expandTemplate = (template, name) => template.replaceAll('{name}', name).replaceAll('{n}', NUMBERS[name]);
const CHANNEL = 'https://www.youtube.com/feeds/videos.xml?channel_id=UC{n}';

/** Two publishers, each linked in every variant in `links`, give two feeds and cost no other request. */
function createTwoPublisherCase(links, feed, pages = {}) {
  const served = NAMES.flatMap((name) => [
    [expandTemplate(feed, name), createRssResponse(name)],
    ...Object.entries(pages).map(([href, page]) => [expandTemplate(href, name), expandTemplate(page, name)]),
  ]);
  return {
    links: NAMES.flatMap((name) => links.map((link) => expandTemplate(`https://${link}`, name))),
    pages: Object.fromEntries(served),
    feeds: NAMES.map((name) => expandTemplate(feed, name)),
    requests: served.length,
  };
}

describe('the feed is derived from the link', () => {
  const platforms = {
    'YouTube channel': [['youtube.com/channel/UC{n}/videos', 'm.youtube.com/channel/UC{n}'], CHANNEL],
    'YouTube playlist': [
      ['www.youtube.com/playlist?list=PL{n}&si=x', 'www.youtube.com/embed/videoseries?list=PL{n}'],
      'https://www.youtube.com/feeds/videos.xml?playlist_id=PL{n}',
    ],
    Bluesky: [['bsky.app/profile/did:plc:{name}/post/3k'], 'https://bsky.app/profile/did:plc:{name}/rss'],
    Mastodon: [
      ['social.example/@{name}/111222333444555666', 'social.example/users/{name}/statuses/111222333444555667'],
      'https://social.example/@{name}.rss',
    ],
    'GitHub owner': [
      ['github.com/{name}?tab=repositories', 'github.com/{name}.atom'],
      'https://github.com/{name}.atom',
    ],
    'GitHub repository': [
      ['github.com/{name}/feed', 'github.com/{name}/feed.git', 'github.com/{name}/feed/blob/main/rss.xml'],
      'https://github.com/{name}/feed/releases.atom',
    ],
    'GitLab user': [['gitlab.com/{name}'], 'https://gitlab.com/{name}.atom'],
    'GitLab project': [['gitlab.com/{name}/a/b/-/issues/1'], 'https://gitlab.com/{name}/a/b/-/releases.atom'],
    'Medium user': [['medium.com/@{name}/story-1a2b'], 'https://medium.com/feed/@{name}'],
    'Medium publication': [
      ['medium.com/{name}/story-1a2b', 'medium.com/feed/{name}'],
      'https://medium.com/feed/{name}',
    ],
    'Medium subdomain': [['{name}.medium.com/story-1a2b'], 'https://{name}.medium.com/feed'],
    "Medium tag's feed": [['medium.com/feed/tag/{name}'], 'https://medium.com/feed/tag/{name}'],
    Substack: [['{name}.substack.com/p/a', 'open.substack.com/pub/{name}/p/b?r=1'], 'https://{name}.substack.com/feed'],
    Tumblr: [['{name}.tumblr.com/post/1', 'www.tumblr.com/{name}/2'], 'https://{name}.tumblr.com/rss'],
    'dev.to': [['dev.to/{name}/story-1a'], 'https://dev.to/feed/{name}'],
    'note.com': [['note.com/{name}/n/n1a'], 'https://note.com/{name}/rss'],
    Hatena: [['{name}.hateblo.jp/entry/2024/01/01/1'], 'https://{name}.hateblo.jp/feed'],
    Blogspot: [
      ['{name}.blogspot.com/2024/01/a.html', '{name}.blogspot.co.uk/'],
      'https://{name}.blogspot.com/feeds/posts/default',
    ],
    'WordPress.com': [['{name}.wordpress.com/2024/01/01/a/'], 'https://{name}.wordpress.com/feed/'],
    Ghost: [['{name}.ghost.io/a/'], 'https://{name}.ghost.io/rss/'],
    Letterboxd: [['letterboxd.com/{name}/film/up/'], 'https://letterboxd.com/{name}/rss/'],
    Flickr: [
      ['www.flickr.com/photos/{n}@N01/5/', 'flickr.com/people/{n}%40N01'],
      'https://www.flickr.com/services/feeds/photos_public.gne?id={n}@N01',
    ],
    'Pinterest user': [
      ['de.pinterest.com/{name}/', 'pinterest.co.uk/{name}/_saved/'],
      'https://www.pinterest.com/{name}/feed.rss',
    ],
    'Pinterest board': [['www.pinterest.com/{name}/moths/'], 'https://www.pinterest.com/{name}/moths.rss'],
  };
  for (const [name, [links, feed]] of Object.entries(platforms))
    defineCrawlTests({ [name]: createTwoPublisherCase(links, feed) });
});

describe('the page names the feed', () =>
  defineCrawlTests({
    'YouTube handle': createTwoPublisherCase(['youtube.com/@{name}/videos'], CHANNEL, {
      'https://www.youtube.com/@{name}': '<script>{"channelId":"UCother","externalId":"UC{n}"}</script>',
    }),
    'YouTube video': createTwoPublisherCase(['youtu.be/v{n}?si=x', 'www.youtube.com/shorts/v{n}'], CHANNEL, {
      'https://www.youtube.com/watch?v=v{n}':
        '{"channelId":"UCother","videoDetails":{"title":"A","channelId":"UC{n}"}}',
    }),
    'Substack profile': createTwoPublisherCase(['substack.com/@{name}/note/c-1'], 'https://{name}.substack.com/feed', {
      'https://substack.com/@{name}': '<script>JSON.parse("{\\"primaryPublication\\":{\\"subdomain\\":\\"{name}\\"}}")',
    }),
    beehiiv: createTwoPublisherCase(['{name}.beehiiv.com/p/a'], 'https://rss.beehiiv.com/feeds/Id{n}.xml', {
      'https://{name}.beehiiv.com/p/a': '<a href="https://rss.beehiiv.com/feeds/Id{n}.xml">RSS</a>',
    }),
    'Apple Podcasts': createTwoPublisherCase(
      ['podcasts.apple.com/us/podcast/a/id{n}'],
      'https://audio.example/{name}?a=1&b=2',
      {
        'https://podcasts.apple.com/us/podcast/a/id{n}':
          '<p>{"feedUrl":"https:\\/\\/audio.example\\/{name}?a=1\\u0026b=2"}',
      },
    ),
    'Flickr alias': createTwoPublisherCase(
      ['flickr.com/photos/{name}/5'],
      'https://www.flickr.com/services/feeds/photos_public.gne?id={n}@N01',
      { 'https://www.flickr.com/photos/{name}/': '<script>{"ownerNsid":"{n}@N01"}</script>' },
    ),
    SoundCloud: createTwoPublisherCase(
      ['soundcloud.com/{name}/track'],
      'https://feeds.soundcloud.com/users/soundcloud:users:{n}/sounds.rss',
      { 'https://soundcloud.com/{name}/track': '<meta property="al:ios:url" content="soundcloud://users:{n}">' },
    ),
    'Mastodon profile, seen from another server': createTwoPublisherCase(
      ['other.example/@{name}@social.example'],
      'https://social.example/@{name}.rss',
      { 'https://social.example/@{name}': createFeedLinkTag('/@{name}.rss') },
    ),
  }));

describe('quirks', () => {
  const [handle, did] = ['ann.example', 'did:plc:ann'].map((id) => `https://bsky.app/profile/${id}`);
  const post = 'https://notes.example/@ann/111222333444555666';
  const atomDisallowedPages = { 'https://github.com/robots.txt': { body: 'User-agent: *\nDisallow: /*.atom$' } };
  defineCrawlTests({
    'a repository gives no row for an unverified releases feed': {
      links: ['https://github.com/ann/a', 'https://github.com/ann/b/issues/1', 'https://gitlab.com/ann/c'],
      pages: {
        ...atomDisallowedPages,
        'https://gitlab.com/ann/c/-/releases.atom': createRssResponse('C', { items: [] }),
      },
    },
    'a link to a release, or to the feed, verifies it': {
      links: ['a/releases/tag/v1', 'b', 'b/releases.atom'].map((path) => `https://github.com/ann/${path}`),
      pages: atomDisallowedPages,
      failed: {
        'https://github.com/ann/a/releases.atom': 'RobotsDisallowed',
        'https://github.com/ann/b/releases.atom': 'RobotsDisallowed',
      },
    },
    'where a platform falls back, the page is read if the rule gives nothing': {
      links: ['https://write.as/ann/story'],
      pages: {
        'https://write.as/ann/story': createHtmlResponse(createFeedLinkTag('/ann/new')),
        'https://write.as/ann/new': createRssResponse('Ann'),
      },
      feeds: ['https://write.as/ann/new'],
      requests: 3,
    },
    "a fallback platform's other pages are crawled as a normal site": {
      links: ['https://www.hey.com/news/'],
      pages: {
        'https://www.hey.com/news/': createHtmlResponse(createFeedLinkTag('/all')),
        'https://www.hey.com/all': createRssResponse('News'),
      },
      feeds: ['https://www.hey.com/all'],
    },
    'a Bluesky account is keyed on its DID': {
      links: [handle, did],
      pages: { [`${handle}/rss`]: createRedirectResponse(`${did}/rss`, 302), [`${did}/rss`]: createRssResponse('Ann') },
      feeds: [`${did}/rss`],
    },
    "Bluesky's 403 is an opt-out": { links: [did], pages: { [`${did}/rss`]: { status: 403 } }, requests: 1 },
    'a disallowed feed is listed without a request': {
      links: ['https://github.com/rss', 'https://www.github.com/rss'],
      pages: { 'https://github.com/robots.txt': { body: 'User-agent: *\nDisallow: /' } },
      failed: { 'https://github.com/rss.atom': 'RobotsDisallowed' },
      requests: 0,
    },
    'a host that only looks like Mastodon is read': {
      links: [post],
      pages: {
        [post]: createHtmlResponse(createFeedLinkTag('/ann.xml')),
        'https://notes.example/ann.xml': createRssResponse('Ann'),
      },
      feeds: ['https://notes.example/ann.xml'],
    },
    'a blog that has moved to its own domain': {
      links: ['https://ann.substack.com/p/a'],
      pages: {
        'https://ann.substack.com/feed': createRedirectResponse('https://ann.example/feed'),
        'https://ann.example/feed': createRssResponse('A'),
      },
      feeds: ['https://ann.example/feed'],
    },
    "a platform's other feed, linked directly": {
      links: ['https://gitlab.com/ann/a/-/commits/main?format=atom'],
      pages: { 'https://gitlab.com/ann/a/-/commits/main?format=atom': createRssResponse('Commits') },
      feeds: ['https://gitlab.com/ann/a/-/commits/main?format=atom'],
    },
    "a shortener's interstitial page": {
      links: ['https://lnkd.in/abc'],
      pages: {
        'https://lnkd.in/abc': createHtmlResponse(
          createFeedLinkTag('/own'),
          '<a data-name="external_url_click" href="http://site.example/x">Go</a>',
        ),
        '/x': createRssResponse('Moths'),
      },
      feeds: ['/x'],
    },
  });

  test('a video that is gone gives nothing', async () => {
    const web = await startMockWeb({ 'https://www.youtube.com/watch?v=gone': createHtmlResponse() });
    expect(await crawlRows(web, ['https://youtu.be/gone'])).toEqual([]);
    expect(web.getFetchedUrls()).toHaveLength(1);
  });
});

test.each([
  'medium.com/tag/moths',
  'medium.com/me/stats',
  'dev.to/t/rust',
  'soundcloud.com/discover',
  'letterboxd.com/film/up/',
  'github.com/topics/moths',
  'github.com/orgs/a/people',
  'www.pinterest.com/pin/1/',
  'help.pinterest.com/en/article/a',
  'www.youtube.com/results?search_query=a',
  'www.youtube.com/feed/trending',
  'www.youtube.com/premium',
  'www.youtube.com/hashtag/shorts',
  'gist.github.com/discover',
  'www.tumblr.com/tagged/moths',
  'bsky.app/search?q=a',
])("%s is the platform's own page", (link) => expect(parseAndClassifyLink(link)).toBe('FeedlessHost'));

test.each([
  'letterboxd.com/studio/a24/',
  'letterboxd.com/writer/ann-moth/',
  'letterboxd.com/imdb/tt0000001/',
  'www.tumblr.com/reblog/ann/1',
  'medium.com/r/?url=x',
  'www.deviantart.com/art/Moth-101',
  'www.deviantart.com/stash/01a',
  'vimeo.com/album/101',
  'www.youtube.com/playlist?list=WL',
  'www.youtube.com/playlist?list=RDMMabc',
])('%s is not an account', (link) => expect(parseAndClassifyLink(link).platform).toBeUndefined());

test('a YouTube handle is resolved although YouTube asks for consent', async () => {
  const feed = 'https://www.youtube.com/feeds/videos.xml?channel_id=UCann';
  const web = await startMockWeb({
    'https://www.youtube.com/@ann': (_, { headers }) =>
      headers.cookie?.startsWith('SOCS=')
        ? '{"externalId":"UCann"}'
        : createRedirectResponse('https://consent.youtube.com/m?continue=x', 302),
    [feed]: createRssResponse('Ann'),
  });
  expect(await crawlRows(web, ['youtube.com/@ann'])).toMatchObject([{ rss_href: feed }]);
});
