import { expect, test } from 'vitest';
import { describeOnBothEngines } from '../store/engines.js';
import { createBlogUrls, getFeedUrls, parseHrefs, startBlogs } from './blog-fixture.js';

const [BLOG, OTHER] = createBlogUrls(2);

test("stdout gets only this run's rows, and stderr reports the suspended tasks", async () => {
  const web = await startBlogs();
  const first = parseHrefs((await web.run(['--max-feeds', '1'], createBlogUrls(4, 1))).stdout);
  const { stdout, stderr } = await web.run([], [BLOG]);
  expect([parseHrefs(stdout), stderr]).toEqual([
    getFeedUrls([BLOG]),
    expect.stringContaining('An earlier run left 3 other'),
  ]);
  const rest = await web.run([], []);
  expect([...first, ...parseHrefs(rest.stdout)].sort()).toEqual(getFeedUrls(createBlogUrls(4, 1)));
  expect(rest.stderr).not.toContain('earlier');
});

describeOnBothEngines('the suspended tasks of a run to a callback', (place) => {
  test('are resumed only by the same links', async () => {
    const pages = { [`${BLOG}feed.xml`]: { status: 503 } };
    const [web, store] = [await startBlogs(pages), await place()];
    expect(await web.rows([BLOG], store)).toMatchObject({ retries: 1 });
    delete pages[`${BLOG}feed.xml`];
    expect(await web.rows([OTHER], store)).toMatchObject({ hrefs: getFeedUrls([OTHER]), leftovers: 1 });
    expect(await web.rows([BLOG], store)).toMatchObject({ hrefs: getFeedUrls([BLOG]), leftovers: 0 });
  });

  test('give each row once, whichever run resumes them', async () => {
    const [web, store] = [await startBlogs(), await place()];
    const onRow = () => Promise.reject(new Error('not now'));
    for (const link of [BLOG, BLOG, OTHER]) await expect(web.rows([link], { ...store, onRow })).rejects.toThrow();
    expect(await web.rows([OTHER], store)).toMatchObject({ hrefs: getFeedUrls([OTHER]), leftovers: 1 });
    expect(await web.rows([], store)).toMatchObject({ hrefs: getFeedUrls([BLOG]), leftovers: 0 });
  });
});

test('an aborted crawl is stored as stopped', async () => {
  const web = await startBlogs();
  expect(await web.rows([BLOG])).toMatchObject({ isFinished: true, isStopped: false });
  await web.rows([BLOG], { signal: AbortSignal.abort() });
  const query = (db) => db.selectFrom('settings').select('value').where('key', 'like', 'progress %').execute();
  expect(JSON.parse((await web.query(query))[0].value)).toMatchObject({ isFinished: false, isStopped: true });
});
