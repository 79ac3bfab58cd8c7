import { expect, test } from 'vitest';
import { readDataFile } from '../../src/common/package-files.js';
import { parseAndClassifyLink } from '../../src/discovery/classify-link.js';
import { findFeeds } from '../../src/discovery/find-feeds.js';
import { createRssResponse, startMockWeb } from '../support/mock-web.js';

const { platforms } = readDataFile('platforms');

function findFirstRule(link, rules) {
  const matchText = link.replace(/^https:\/\/(?:www\.)?/, '').replace('/%40', '/@');
  return rules.find(
    ({ match, unless }) => new RegExp(match).test(matchText) && !(unless && new RegExp(unless).test(matchText)),
  );
}

test('every rule has examples, and is the first rule that matches them', () => {
  expect(platforms.length).toBeGreaterThanOrEqual(50);
  for (const { rules } of platforms) {
    for (const rule of rules) {
      expect(rule.examples.length, rule.match).toBeGreaterThan(0);
      for (const { link } of rule.examples) expect.soft(findFirstRule(link, rules)?.match, link).toBe(rule.match);
    }
  }
});

test('every example gives its feeds, and each of those feeds gives itself', async () => {
  let served = {};
  const web = await startMockWeb((url) => served[url.href]);
  const findFeedUrls = async (link) => (await findFeeds(link, web.options)).feeds.map(({ href }) => href);
  for (const rule of platforms.flatMap(({ rules }) => rules)) {
    for (const { link, page, feeds } of rule.examples) {
      const { url, publisher, platform } = parseAndClassifyLink(link);
      if (!feeds) {
        const isOrdinary = publisher !== undefined;
        expect.soft({ platform, isOrdinary }, link).toEqual({ isOrdinary: rule.isOrdinary ?? false });
        continue;
      }
      served = { [url.href]: page, ...Object.fromEntries(feeds.map((feed) => [feed, createRssResponse(feed)])) };
      expect.soft(await findFeedUrls(link), link).toEqual(feeds);
      for (const feed of feeds) expect.soft(await findFeedUrls(feed), feed).toEqual([feed]);
    }
  }
}, 180_000);
