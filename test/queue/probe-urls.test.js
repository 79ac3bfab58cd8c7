import { expect, test } from 'vitest';
import { readProbeUrls, saveProbeUrls } from '../../src/store/queue/probe-urls.js';
import { createEntry, describeOnBothEngines, FAILED_COLUMNS, getFeedUrl } from '../catalog/helpers.js';
import { createBlogUrls, startBlogs } from '../crawl/blog-fixture.js';

describeOnBothEngines('stored probe URLs', (open) => {
  test("are the last runs' origins, and the catalog's live feeds", async () => {
    const catalog = await open();
    expect(await catalog.store.execute(readProbeUrls)).toEqual([]);
    await catalog.save(createEntry('live'), createEntry('dead', FAILED_COLUMNS));
    for (const origin of ['http://a.example', 'http://b.example', 'http://a.example'])
      await catalog.store.transaction((tx) => saveProbeUrls(tx, [origin]));
    expect(await catalog.store.execute(readProbeUrls)).toEqual([
      'http://a.example',
      'http://b.example',
      getFeedUrl('live'),
    ]);
  });
});

test('records failures in a run of only dead sites, because a site without feeds responded in an earlier run', async () => {
  const web = await startBlogs(({ host }) => (host.startsWith('blog') ? { reset: true } : { status: 404 }));
  await web.rows(['http://alive.example/']);
  const problems = [];
  for (const links of [createBlogUrls(30), [], []]) problems.push(...(await web.rows(links)).problems);
  expect(problems.map(({ link }) => link).sort()).toEqual(createBlogUrls(30).sort());
});
