import { text } from 'node:stream/consumers';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { createCatalog, createEntry } from '../catalog/helpers.js';
import { startTestServer } from '../server/helpers.js';
import { getProgramPath } from '../support/servers.js';

export const expectPolled = (getValue) => expect.poll(getValue, { timeout: 20_000 });

/** Creates `count` feeds that are named and titled `${prefix}0`, `${prefix}1` and so on. */
export const createEntries = (prefix, count, columns) =>
  Array.from({ length: count }, (_, index) => createEntry(prefix + index, { title: prefix + index, ...columns }));

/** Serves a new catalog of `feeds`, and opens its page at `path` as a public client. */
export async function openCatalogPage(openPage, feeds, { path = '/', catalog, serverOptions, ...options } = {}) {
  catalog ??= await createCatalog();
  await catalog.save(feeds);
  const server = await startTestServer(catalog, serverOptions);
  return { catalog, server, ...(await openPage(server.url + path, options)) };
}

/** Starts Chromium for a `describe` block, and returns a function that opens the page at a URL. */
export function setUpBrowser() {
  let browser;
  beforeAll(async () => {
    const args = [
      '--no-proxy-server',
      '--host-resolver-rules=MAP feeds.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ];
    browser = await chromium.launch({ executablePath: getProgramPath('chromium'), args });
  });
  afterAll(() => browser?.close());

  /** Also fails the test on a script error, a Content Security Policy violation or a request outside `url`. */
  return async (
    url,
    { viewport, expectsFailedRequests = false, permissions, readySelector = '#results[aria-busy=false]' } = {},
  ) => {
    const page = await browser.newPage({ viewport, permissions });
    const errors = [];
    const isExpected = (message) => expectsFailedRequests && message.startsWith('Failed to load resource');
    const isOwnUrl = (requestUrl) => requestUrl.startsWith(new URL('./', url).href) || requestUrl.startsWith('blob:');
    page.on('pageerror', (error) => errors.push(error.message));
    page.on(
      'console',
      (message) => message.type() !== 'error' || isExpected(message.text()) || errors.push(message.text()),
    );
    page.on('request', (request) => isOwnUrl(request.url()) || errors.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(errors).toEqual([]);
    });
    await page.goto(url);
    await page.locator(readySelector).waitFor({ state: 'attached' });
    return {
      page,
      getTitles: () => page.locator('.title').allTextContents(),
      createTextGetter: (selector) => () => page.locator(selector).textContent(),
      hasFocus: (locator) => locator.evaluate((element) => element === document.activeElement),
      /** Whether the element is completely inside the viewport. */
      isInViewport: (locator) =>
        locator.evaluate((element) => {
          const { top, bottom } = element.getBoundingClientRect();
          return top >= 0 && bottom > top && bottom <= innerHeight;
        }),
      search: (words) => page.getByRole('searchbox').fill(words),
      /** Returns the URLs in the file that the link `name` downloads. */
      async downloadFeedUrls(name) {
        const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('link', { name }).click()]);
        return (await text(await download.createReadStream())).match(/https:[^",]+/g);
      },
    };
  };
}
