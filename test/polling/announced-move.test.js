import { expect, test } from 'vitest';
import { pollFeed } from '../../src/polling/poll-feed.js';
import { createTestFetcher } from '../support/http.js';
import { createRedirectResponse, createRssResponse, startMockWeb } from '../support/mock-web.js';

const [A, B, C] = ['a', 'b', 'c'].map((name) => `http://${name}.example/feed`);
const createFeed = (title, url) =>
  createRssResponse(title, { extra: url && `<itunes:new-feed-url>${url}</itunes:new-feed-url>` });

test.for([
  ['a feed', { [B]: createFeed('B') }, B],
  ['a feed that names itself', { [B]: createFeed('B', B) }, B],
  ['a feed that has moved again', { [B]: createFeed('B', C), [C]: createFeed('C') }, C],
  ['a feed that names the old URL', { [B]: createFeed('B', A) }, A],
  ['a redirect to the old URL', { [B]: createRedirectResponse(A) }, A],
  ['a page', { [B]: '<h1>Coming soon</h1>' }, A],
])('new-feed-url that names %s', async ([, pages, expectedUrl]) => {
  await startMockWeb({ [A]: createFeed('A', B), ...pages });
  expect(await pollFeed(createTestFetcher(), A)).toMatchObject({ kind: 'changed', permanentUrl: expectedUrl });
});

test('a target that fails is tried again, although the old feed is unchanged', async () => {
  const pages = { [A]: createFeed('A', B) };
  await startMockWeb(pages);
  const fetcher = createTestFetcher();
  const { validators } = await pollFeed(fetcher, A);
  pages[B] = createFeed('B');
  expect(await pollFeed(fetcher, A, validators)).toMatchObject({ permanentUrl: B, feed: { title: 'B' } });
});

test('a move is found in a document that was hashed without reading it', async () => {
  const pages = { [A]: createFeed('A', B) };
  await startMockWeb(pages);
  const fetcher = createTestFetcher();
  const { bodyHash } = (await pollFeed(fetcher, A)).validators;
  pages[B] = createFeed('B', B);
  const { permanentUrl, validators } = await pollFeed(fetcher, A, { bodyHash });
  expect(permanentUrl).toBe(B);
  expect(await pollFeed(fetcher, B, validators)).toMatchObject({ kind: 'unchanged' });
});

test('a paid feed does not move to a public one', async () => {
  const paidUrl = `${A}?token=abc`;
  const web = await startMockWeb({ [paidUrl]: createFeed('Paid', B), [B]: createFeed('Free') });
  expect(await pollFeed(createTestFetcher(), paidUrl)).toMatchObject({ permanentUrl: paidUrl });
  expect(web.getFetchedUrls()).toEqual([paidUrl]);
});
