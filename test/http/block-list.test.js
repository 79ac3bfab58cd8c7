import { expect, test } from 'vitest';
import { BlockList } from '../../src/url/block-list.js';
import { validateUrl } from '../../src/url/validate.js';
import { createTestFetcher, FEED_OPTIONS, OBEY_ROBOTS_OPTIONS, startHttpServer } from '../support/http.js';

const blocks = new BlockList([
  { kind: 'site', key: 'gone.example' },
  { kind: 'publisher', key: 'host.example/@ann' },
  { kind: 'publisher', key: 'own.example' },
  { kind: 'publisher', key: 'youtube.com/channel/UCab' },
  { kind: 'feed', key: 'news.example/feed/' },
]);

test.each([
  ['https://gone.example/a', true],
  ['http://a.b.gone.example.:8080/', true],
  ['https://notgone.example/', false],
  ['https://www.host.example/@Ann/1', true],
  ['https://host.example/%40ann.rss', true],
  ['https://host.example/@anna', false],
  ['https://host.example/', false],
  ['https://www.own.example/feed', true],
  ['https://own.example/~guest/', false],
  ['https://blog.own.example/', false],
  ['https://www.youtube.com/channel/UCab/videos', true],
  ['http://www.news.example/feed', true],
  ['https://news.example/feed/?tag=a', false],
  ['https://news.example/', false],
])('%s is blocked: %s', (href, isBlocked) => expect(blocks.has(new URL(href))).toBe(isBlocked));

test('a publisher is blocked by its own name or by its site', () => {
  const publishers = ['youtube.com/channel/UCab', 'a.gone.example/@bo', 'host.example/@bo'];
  expect(publishers.map((publisher) => blocks.hasPublisher(publisher))).toEqual([true, true, false]);
});

test.each([
  ['https://a.example/feed', undefined, undefined],
  ['ftp://a.example/feed', 'NotALink', 'NotALink'],
  [`https://${'a.'.repeat(130)}example/`, 'NotALink', 'NotALink'],
  [`https://a.example/${'a'.repeat(2048)}`, 'LinkTooLong', undefined],
  [`https://a.example/${'a'.repeat(8192)}`, 'LinkTooLong', 'LinkTooLong'],
  ['https://a.example/feed?token=1', 'SecretInLink', undefined],
  ['https://gone.example/feed?token=1', 'Blocked', undefined],
])('the URL filter, for third-party and user-provided URLs (case %#)', (href, thirdPartyRejection, userRejection) => {
  expect(validateUrl(new URL(href), { blocks })).toBe(thirdPartyRejection);
  expect(validateUrl(new URL(href), { blocks, isUserProvided: true })).toBe(userRejection);
});

test('a blocked site gets no request, by link or redirect, unless the URL is user-provided', async () => {
  const site = await startHttpServer(({ host }, response) =>
    response.writeHead(host === 'a.example' ? 301 : 200, { location: site.url('gone.example') }).end(),
  );
  const fetcher = createTestFetcher({}, { getBlockList: () => blocks });
  for (const host of ['gone.example', 'a.example']) {
    for (const ignoresRobots of [false, true]) {
      expect(await fetcher.get(site.url(host), { ...OBEY_ROBOTS_OPTIONS, ignoresRobots })).toMatchObject({
        cause: 'Blocked',
        isTransient: false,
      });
    }
  }
  expect(site.log.filter(({ host }) => host === 'gone.example')).toEqual([]);
  expect(await fetcher.get(site.url('a.example'), { ...FEED_OPTIONS, isUserProvided: true })).toMatchObject({
    kind: 'fetched',
  });
});

test.each([`/${'a'.repeat(3000)}`, `http://${'a'.repeat(300)}.example/`])(
  'a redirect to an overlong URL is neither followed nor returned (case %#)',
  async (location) => {
    const site = await startHttpServer((_, response) => response.writeHead(301, { location }).end());
    const outcome = await createTestFetcher().get(site.url('a.example'), {
      ...OBEY_ROBOTS_OPTIONS,
      shouldFollowRedirect: () => false,
    });
    expect(outcome).toMatchObject({ cause: 'BadRedirect', permanentUrl: site.url('a.example') });
    expect(site.paths()).toEqual(['/robots.txt', '/']);
  },
);

test.each([
  [{ contact: 'me@a.example' }, /^Fountain\/\S+ \(feed finder and reader; \+me@a\.example\)$/],
  [{ userAgent: 'Bot/{version}', contact: 'https://a.example/bot' }, /^Bot\/\d\S+ \(\+https:\/\/a\.example\/bot\)$/],
])('the User-Agent for %o', async (options, expected) => {
  const site = await startHttpServer((_, response) => response.end());
  await createTestFetcher(options).get(site.url('a.example'), FEED_OPTIONS);
  expect(site.log[0].headers['user-agent']).toMatch(expected);
});

test.each(['nobody', 'me@a.example\r\nx: y'])('the contact %j is rejected', (contact) => {
  expect(() => createTestFetcher({ contact })).toThrow('invalid contact');
});
