import { expect, test } from 'vitest';
import { crawl } from '../../src/crawl/crawl.js';
import { createTempDirectory } from '../support/command.js';
import { startMockWeb } from '../support/mock-web.js';

/** The site that a case's paths belong to. */
export const SITE = 'http://site.example';
export const resolveSiteUrl = (href) => new URL(href, SITE).href;

export function startSite(pages) {
  return startMockWeb(Object.fromEntries(Object.entries(pages).map(([href, reply]) => [resolveSiteUrl(href), reply])));
}

export async function crawlRows(web, links, options = {}) {
  const rows = [];
  await crawl({
    ...web.options,
    stateDir: createTempDirectory(),
    links,
    onRow: (row) => void rows.push(row),
    ...options,
  });
  return rows;
}

const describeRow = ({ rss_href, exception_class }) => (exception_class ? `${rss_href} ${exception_class}` : rss_href);

/**
 * Defines a test for each case: crawling `links`, in order and reversed, gives exactly the `feeds` and `failed` rows,
 * requests nothing in `notRequested`, and sends at most `requests` requests, excluding robots.txt.
 */
export function defineCrawlTests(cases) {
  for (const [name, testCase] of Object.entries(cases)) {
    const {
      links = ['/'],
      pages = {},
      feeds = [],
      failed = {},
      notRequested = [],
      requests = Infinity,
      options,
    } = testCase;
    const expected = [
      ...feeds.map(resolveSiteUrl),
      ...Object.entries(failed).map(([href, cause]) => `${resolveSiteUrl(href)} ${cause}`),
    ];
    const input = links.map((link) => (link.startsWith('/') ? SITE + link : link));
    test(name, async () => {
      const web = await startSite(pages);
      for (const order of input.length > 1 ? [input, input.toReversed()] : [input]) {
        web.requests.length = 0;
        const rows = await crawlRows(web, order, options);
        const log = `requested ${web.getFetchedUrls().join(' ')}`;
        expect(rows.map(describeRow).sort(), log).toEqual(expected.toSorted());
        for (const href of notRequested) expect(web.getFetchedUrls()).not.toContain(resolveSiteUrl(href));
        expect(web.getFetchedUrls().length, log).toBeLessThanOrEqual(requests);
      }
    });
  }
}
