import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { refresh } from '../../src/catalog/index.js';
import { DAY, HOUR } from '../../src/common/time.js';
import { addFeeds, listFeeds, processFeeds, repair } from '../../src/follow/index.js';
import { createCatalog, createEntry } from '../catalog/helpers.js';
import { createTempDirectory } from '../support/command.js';
import { createHtmlResponse, createRedirectResponse, createRssResponse, startMockWeb } from '../support/mock-web.js';

const FEED_URLS = ['http://a.example/feed', 'http://b.example/feed'];
const LOGIN_PAGE = createHtmlResponse('', 'Sign in to the Wi-Fi');
const PORTAL_URL = 'https://portal.example/';
const respondWithFeed = ({ host, pathname }) => (pathname === '/feed' ? createRssResponse(host) : undefined);
const failLookup = async () => ({ kind: 'failed', cause: 'DnsError', reason: 'no such host', isTransient: false });

function advanceClock(durationMs) {
  const getTime = Date.now.getMockImplementation?.() ?? Date.now;
  const spy = vi.spyOn(Date, 'now').mockImplementation(() => getTime() + durationMs);
  onTestFinished(() => spy.mockRestore());
}

/** Creates a catalog of `FEED_URLS` and an OPML file of them. `network` may be mutated to simulate an outage. */
async function setUpFeeds() {
  const network = { respond: respondWithFeed, isDnsDown: false };
  const [catalog, web] = [await createCatalog(), await startMockWeb((url) => network.respond(url))];
  await catalog.save(FEED_URLS.map((rss_href) => createEntry(rss_href, { rss_href, title: 'Notes' })));
  const file = join(createTempDirectory(), 'feeds.opml');
  writeFileSync(file, `<opml><body>${FEED_URLS.map((url) => `<outline xmlUrl="${url}"/>`).join('')}</body></opml>`);
  const lookup = (host) => (network.isDnsDown ? failLookup() : web.options.lookup(host));
  const options = { ...catalog.storeOptions, ...web.options, lookup };
  function startOutage(outage) {
    Object.assign(network, outage);
    // A proxy would resolve the names itself.
    if (outage.isDnsDown) for (const name of ['no_proxy', 'npm_config_no_proxy']) vi.stubEnv(name, '*');
  }
  async function refreshFailures() {
    await refresh({ ...options, olderThan: '0' });
    return (await catalog.listFeeds()).flatMap(({ exception_class }) => exception_class ?? []);
  }
  async function pollFailureCounts() {
    await processFeeds({ ...options, once: true, onItems: () => {} });
    return (await listFeeds(options)).map(({ failures }) => failures);
  }
  return { catalog, file, options, startOutage, refreshFailures, pollFailureCounts };
}

describe.each([
  ['a login page', { respond: () => LOGIN_PAGE }],
  ['a gateway error', { respond: () => ({ status: 403 }) }],
  [
    'a redirect to an https portal',
    { respond: ({ href }) => (href === PORTAL_URL ? LOGIN_PAGE : createRedirectResponse(PORTAL_URL, 302)) },
  ],
  ['a DNS failure', { isDnsDown: true }],
])('%s on two sites', (_, outage) => {
  test('fails no catalog row until it has lasted three days', async () => {
    const { startOutage, refreshFailures } = await setUpFeeds();
    startOutage(outage);
    expect(await refreshFailures()).toEqual([]);
    advanceClock(2 * HOUR);
    expect(await refreshFailures()).toEqual([]);
    advanceClock(3 * DAY);
    expect(await refreshFailures()).toHaveLength(2);
  });

  test('counts against no followed feed until it has lasted three days', async () => {
    const { file, options, startOutage, pollFailureCounts } = await setUpFeeds();
    await addFeeds([file], options);
    startOutage(outage);
    expect(await pollFailureCounts()).toEqual([0, 0]);
    advanceClock(3 * DAY);
    expect(await pollFailureCounts()).toEqual([1, 1]);
  });

  test('makes repair call no feed dead', async () => {
    const { file, options, startOutage } = await setUpFeeds();
    startOutage(outage);
    const { feeds } = await repair(file, { ...options, dropDead: true });
    expect(feeds.map(({ result }) => result)).toEqual(['failing', 'failing']);
  });
});

test('a response restarts the three days', async () => {
  const { file, options, startOutage, pollFailureCounts } = await setUpFeeds();
  await addFeeds([file], options);
  for (const respond of [() => LOGIN_PAGE, respondWithFeed, () => LOGIN_PAGE]) {
    startOutage({ respond });
    expect(await pollFailureCounts()).toEqual([0, 0]);
    advanceClock(2 * DAY);
  }
});

test('a failure is recorded immediately if one other known site responds to a probe', async () => {
  const { catalog, startOutage, refreshFailures } = await setUpFeeds();
  await catalog.save(createEntry('c', { fetched: new Date(Date.now() + DAY).toISOString() }));
  startOutage({ respond: ({ host }) => (host === 'c.example' ? undefined : LOGIN_PAGE) });
  expect(await refreshFailures()).toEqual(['NotAFeed', 'NotAFeed']);
});
