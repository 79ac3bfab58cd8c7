import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { crawl } from '../../src/crawl/crawl.js';
import { withStore } from '../../src/store/store.js';
import { createTempDirectory, startFountain } from '../support/command.js';
import { createFeedLinkTag, createHtmlResponse, createRssResponse, startMockWeb } from '../support/mock-web.js';

export const createBlogUrls = (count, startIndex = 0) =>
  Array.from({ length: count }, (_, n) => `http://blog${startIndex + n}.example/`);
export const getFeedUrls = (links) => links.map((link) => `${link}feed.xml`).sort();

export const parseHrefs = (tsv) => (tsv.match(/^[^\t\n]+/gm) ?? []).sort();
export const readHrefs = (file) => parseHrefs(existsSync(file) ? readFileSync(file, 'utf8') : '');

function createBlogResponse({ host, pathname }) {
  if (pathname === '/feed.xml') return createRssResponse(host);
  return pathname === '/' || pathname.startsWith('/post')
    ? createHtmlResponse(createFeedLinkTag('/feed.xml'))
    : undefined;
}

/**
 * Starts a mock web in which every host is a blog with one feed, unless `pages` (a map by URL, or a function) overrides
 * it. The result has a state directory, `start` and `run` for the command, and `rows` for the library.
 */
export async function startBlogs(pages = {}) {
  const web = await startMockWeb(
    async (url) => (typeof pages === 'function' ? await pages(url) : pages[url.href]) ?? createBlogResponse(url),
  );
  const directory = createTempDirectory();
  const stateDir = join(directory, 'state');
  const start = (args, links, env) =>
    startFountain(['crawl', '--state-dir', stateDir, ...web.flags, ...args], {
      input: Array.isArray(links) ? links.join('\n') : links,
      env: { ...web.env, ...env },
      cwd: directory,
    });
  const options = { ...web.options, stateDir };
  return {
    ...web,
    options,
    stateDir,
    path: (name) => join(directory, name),
    start,
    run: (...args) => start(...args).done,
    query: (work) => withStore({ stateDir }, (store) => work(store.db)),
    async rows(links, overrides) {
      const [rows, problems] = [[], []];
      const hooks = { onRow: (row) => void rows.push(row), onLinkProblem: (problem) => problems.push(problem) };
      const progress = await crawl({ ...options, links, ...hooks, ...overrides });
      return { rows, hrefs: rows.map((row) => row.rss_href).sort(), problems, ...progress };
    },
  };
}
