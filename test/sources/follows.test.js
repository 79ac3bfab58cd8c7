import { expect, test } from 'vitest';
import { FollowsSource } from '../../src/sources/bluesky/follows-source.js';
import { createPost } from '../support/jetstream.js';
import { serveAppView } from './appview-server.js';
import { readSource } from './read-source.js';

const createSiteUrl = (name) => `https://${name}.example/`;
const createFeedPost = (name, overrides) => ({ record: createPost(createSiteUrl(name)), ...overrides });
const readFollows = ({ url }, handle = 'me.example', speed = 100) =>
  readSource(new FollowsSource(handle, url, { speed }));

test('reads recent posts and profiles with pagination, and skips reposts, old posts and hidden accounts', async () => {
  const old = Array(6).fill(createFeedPost('old', { daysAgo: 40 }));
  const appView = await serveAppView(
    {
      ann: {
        posts: [
          createFeedPost('one'),
          createFeedPost('theirs', { repostOf: 'shy' }),
          createFeedPost('two', { daysAgo: 9 }),
          ...old,
        ],
      },
      shy: { isHidden: true, website: createSiteUrl('shy'), posts: [createFeedPost('shy')] },
      gone: { isGone: true },
      bob: {
        website: createSiteUrl('bob'),
        description: 'I write at bio.example. Mail bob@mail.example',
        posts: [createFeedPost('one')],
      },
    },
    { pageSize: 2 },
  );
  const { urls, links, notices } = await readFollows(appView, 'https://bsky.app/profile/Me.example');
  expect(urls).toEqual([
    createSiteUrl('one'),
    createSiteUrl('two'),
    createSiteUrl('bob'),
    'bio.example',
    createSiteUrl('one'),
  ]);
  expect(links[0].accountBucket).not.toBe(links[4].accountBucket);
  expect(Math.round((Date.now() - links[1].postedAt) / 86_400_000)).toBe(9);
  const requestedActors = appView.requests
    .filter(({ method }) => method.endsWith('Feed'))
    .map(({ actor }) => actor.slice(8));
  expect(requestedActors).toEqual(['ann', 'ann', 'gone', 'bob']);
  expect(notices).toEqual(['the server rejected the query for the posts of 1 of 3 followed accounts']);
});

test("applies moderators' labels, and marks the links of an account that opted out as uncounted", async () => {
  const label = { src: 'did:plc:moderator', val: 'sexual' };
  const appView = await serveAppView({
    ann: {
      posts: [createFeedPost('one', { labels: [label] }), createFeedPost('two', { labels: [{ ...label, neg: true }] })],
    },
    bob: { hasOptedOut: true, website: createSiteUrl('bob'), posts: [createFeedPost('three')] },
  });
  const { links } = await readFollows(appView);
  expect(links.map(({ isAdult }) => isAdult)).toEqual([true, undefined, undefined, undefined]);
  expect(links.map(({ isUncounted }) => isUncounted)).toEqual([undefined, undefined, true, true]);
});

test('requests profiles in batches within the lexicon limit', async () => {
  const names = Array.from({ length: 30 }, (_, n) => `n${n}`);
  const appView = await serveAppView(Object.fromEntries(names.map((name) => [name, { website: createSiteUrl(name) }])));
  expect((await readFollows(appView, '@me.example')).urls).toEqual(names.map(createSiteUrl));
});

test('rate-limits queries and obeys Retry-After', async () => {
  const appView = await serveAppView({ ann: { posts: [createFeedPost('one')] }, bob: {} });
  appView.throttleNext({ 'retry-after': '1' });
  expect((await readFollows(appView, 'me.example', 1)).urls).toEqual([createSiteUrl('one')]);
  const times = appView.requests.map(({ at }) => at);
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(990);
  expect(times.at(-1) - times[1]).toBeGreaterThanOrEqual(390);
});

test('reports an account whose query fails, and reads the others', async () => {
  const { urls, errors } = await readFollows(
    await serveAppView({ ann: { isBroken: true }, bob: { posts: [createFeedPost('one')] } }),
  );
  expect([urls, errors]).toEqual([
    [createSiteUrl('one')],
    ['the server failed to return the posts of 1 of 2 followed accounts'],
  ]);
});

test('reports an unknown or malformed handle', async () => {
  const { errors } = await readFollows(await serveAppView({}), 'nobody.example');
  expect(errors).toEqual(['cannot read the follows of nobody.example: Profile not found']);
  expect(() => new FollowsSource('alice', undefined, {})).toThrow('expected a Bluesky handle such as name.bsky.social');
});
