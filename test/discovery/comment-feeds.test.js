import { describe } from 'vitest';
import { createAtomResponse, createFeedLinkTag, createHtmlResponse, createRssResponse } from '../support/mock-web.js';
import { defineCrawlTests, SITE } from './crawl-case.js';

const createItems = (title, link, extra) =>
  [1, 2].map((n) => ({ title: title.replace('%', n), link: SITE + link.replaceAll('%', n), extra }));
const HEADLINES = createItems('Why the bridge must stay %', '/opinion/bridge-%');
const createPages = (href, label, feed) => ({
  '/': createHtmlResponse(createFeedLinkTag(href, label) + createFeedLinkTag('/posts/all')),
  [href]: feed,
  '/posts/all': createRssResponse('Posts'),
});
const createDroppedCase = (...args) => ({ pages: createPages(...args), feeds: ['/posts/all'] });
const createUnfetchedCase = (href, label) => ({
  ...createDroppedCase(href, label, createRssResponse('Other')),
  notRequested: [href],
});
const createColumnCase = (href, label, title = label, entries = HEADLINES) => ({
  pages: createPages(href, label, createRssResponse(title, { items: entries })),
  feeds: [href, '/posts/all'],
});

describe('detected by URL and label, without a request', () =>
  defineCrawlTests({
    WordPress: createUnfetchedCase('/comments/feed/'),
    'WordPress under a path prefix': createUnfetchedCase('/blog/comments/feed/atom/'),
    'WordPress without permalinks': createUnfetchedCase('/?feed=comments-rss2'),
    'WordPress in an unlisted language': createUnfetchedCase('/comments/feed/', 'Vefur » Straumur athugasemda'),
    'an article in German': createUnfetchedCase('/leim/feed/', 'Werkstatt » Leim Kommentar-Feed'),
    'an article in Japanese': createUnfetchedCase('/nori/feed/', '工房 » 糊 のコメントのフィード'),
    Blogger: createUnfetchedCase('/feeds/123456/comments/default', 'Workshop - Atom'),
    'a label in French': createUnfetchedCase('/x', 'Atelier » Flux des commentaires'),
    'a label in English': createUnfetchedCase('/x', 'Workshop » Comments Feed'),
    'rel=replies': {
      pages: {
        ...createPages('/posts/all'),
        '/': createHtmlResponse(
          `<link rel="replies" type="application/atom+xml" href="/x">${createFeedLinkTag('/posts/all')}`,
        ),
        '/x': createRssResponse('Other'),
      },
      feeds: ['/posts/all'],
    },
  }));

describe('detected by title', () => {
  const titles = [
    'Comments for Workshop',
    'Comments on: Glue',
    'Workshop: recent comments',
    'Kommentare zu: Leim',
    'Commentaires pour Atelier',
    'Comentarios en: Cola',
    'Comentários sobre: Cola',
    'Commenti per Officina',
    'Reacties op: Lijm',
    'Komentarze do: Klej',
    'Kommentarer till Verkstad',
    'Комментарии к записи Клей',
    '糊 へのコメント',
    '《胶水》的评论',
  ];
  defineCrawlTests(
    Object.fromEntries(titles.map((title) => [title, createDroppedCase('/x', '', createRssResponse(title))])),
  );
});

describe('detected by content, in any language', () => {
  const reply = '<in-reply-to xmlns="http://purl.org/syndication/thread/1.0" ref="tag:site.example,2023:1"/>';
  const createItemsCase = (...args) =>
    createDroppedCase('/x', '', createRssResponse('Umræður', { items: createItems(...args) }));
  defineCrawlTests({
    'links to #comment-N': createItemsCase('Anna %', '/glue/#comment-%'),
    'links to ?showComment': createItemsCase('Anna %', '/glue.html?showComment=17%#c%'),
    'ids that name comments': createItemsCase('Anna %', '/glue-%/', `<guid>${SITE}/?p=1#comment-7</guid>`),
    'titles that name commenters': createItemsCase('Comment on Glue by reader %', '/glue-%/'),
    'entries that are all replies': createDroppedCase(
      '/x',
      '',
      createAtomResponse('Umræður', { items: createItems('Anna %', '/r/%', reply) }),
    ),
    'a suspect name and links into pages': createDroppedCase(
      '/x',
      'Kommentit',
      createRssResponse('Paja', { items: createItems('A %', '/a#c%') }),
    ),
    "an empty feed at WordPress's comments URL": createDroppedCase(
      '/comments/feed/',
      'Umræður',
      createRssResponse('Vefur', { items: [] }),
    ),
    'an empty feed of an article': createDroppedCase(
      '/2023/lim/feed/',
      '',
      createRssResponse('Lím', { link: `${SITE}/2023/lim/`, items: [] }),
    ),
    'a direct link leads to the real feed': {
      links: ['/comments/feed/'],
      pages: createPages(
        '/comments/feed/',
        '',
        createRssResponse('Talk', { items: createItems('By: Ann', '/a#comment-%') }),
      ),
      feeds: ['/posts/all'],
    },
    'a dead comment feed gets no row': createDroppedCase('/comments/feed/', 'Comments', undefined),
    'a comment feed at a common path': {
      pages: { '/': createHtmlResponse(), '/feed': createRssResponse('Comments on: Home', { items: [] }) },
    },
    'a comment feed behind an anchor': {
      pages: {
        '/': createHtmlResponse('', '<a href="/x.rss">Comments RSS</a>'),
        '/x.rss': createRssResponse('Talk', { items: createItems('A', '/#comment-%') }),
      },
    },
  });
});

describe('columns and articles that only resemble comments', () =>
  defineCrawlTests({
    Comment: createColumnCase('/comment/feed/', 'Comment'),
    'Comment, with numbered articles': createColumnCase(
      '/comment.xml',
      'Comment',
      'Comment',
      createItems('Bridge %', '/comment/%'),
    ),
    'Comment is free': createColumnCase('/commentisfree/rss', 'Comment is free'),
    Commentary: createColumnCase('/commentary.xml', 'Commentary'),
    Kommentare: createColumnCase('/meinung/kommentare/index.rss', 'Kommentare'),
    'Kommentare at another URL': createColumnCase('/meinung/feed/', 'Meinung und Kommentare'),
    'Kommentare zur Politik': createColumnCase('/x', 'Kommentare zur Politik'),
    'Comment Feed': createColumnCase('/opinion/feed/', 'Comment Feed'),
    'a category named Comments': createColumnCase(
      '/category/comments/feed/',
      'Daily » Comments Category Feed',
      'Comments – Daily',
    ),
    'a site named No Comments': createColumnCase('/blog/feed/', 'No Comments » Feed', 'No Comments'),
    'a site named Requests for Comments': createColumnCase('/rfc/feed/', 'Requests for Comments'),
    'Chinese commentary': createColumnCase('/pinglun/feed/', '评论'),
    'items that link to parts of a page': createColumnCase('/x', 'News', 'News', createItems('News %', '/news#c12%')),
    'items that link to their comments': createColumnCase(
      '/x',
      'News',
      'News',
      createItems('News %', '/story-%#comments'),
    ),
    'one headline that starts with By': createColumnCase(
      '/x',
      'News',
      'News',
      [...HEADLINES, ...createItems('By: %', '/by-%')].slice(0, 3),
    ),
  }));
