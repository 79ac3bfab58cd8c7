import { expect, test } from 'vitest';
import { crawl } from '../../src/index.js';
import { createCatalog } from '../catalog/helpers.js';
import { createTempDirectory } from '../support/command.js';
import { createFeedLinkTag, createHtmlResponse, startMockWeb } from '../support/mock-web.js';
import { startTestServer } from './helpers.js';

test('a crawl that ends with an error is `failed`, until a later one to its output finishes', async () => {
  const catalog = await createCatalog();
  const server = await startTestServer(catalog);
  const getStates = async () => (await server.json('/api/crawls')).crawls.map(({ state }) => state);
  const options = { ...catalog.storeOptions, file: `${createTempDirectory()}/feeds.tsv` };
  async function* readLinks() {
    yield 'not a link';
    throw new Error('the input is corrupt');
  }
  await expect(crawl({ ...options, links: readLinks() })).rejects.toThrow('the input is corrupt');
  expect(await getStates()).toEqual(['failed']);
  await crawl({ ...options, links: [] });
  expect(await getStates()).toEqual(['finished']);
});

test('each failed row counts as one failure', async () => {
  const { storeOptions } = await createCatalog();
  const web = await startMockWeb({ 'http://a.example/': createHtmlResponse(createFeedLinkTag('/gone.xml')) });
  const problems = [];
  const { failures } = await crawl({
    ...storeOptions,
    ...web.options,
    links: ['http://a.example/', 'http://b.example/feed.xml'],
    onLinkProblem: ({ link }) => problems.push(link),
  });
  expect([failures, problems.sort()]).toEqual([
    { HttpError: 2 },
    ['http://a.example/gone.xml', 'http://b.example/feed.xml'],
  ]);
});
