// The share of the first five results that are on topic, for searches and for similar feeds. Build first.
//   node scripts/bench/catalog-relevance.js [--store URL] [--model NAME] [--held-out] FILE.opml…
// Each OPML file is one topic of Plenary's recommended feeds, imported without its folders. A missing result is a miss.
// The queries are model-written. `--held-out` takes those that scoring was not tuned to.
import { mkdtempDisposableSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { Readable } from 'node:stream';
import { parseArgs } from 'node:util';
import { escapeXml } from '../../dist/feed/text.js';
import { importFeeds } from '../../dist/index.js';
import { parseOpmlSubscriptions } from '../../dist/search/opml-subscriptions.js';
import { getSearchPage } from '../../dist/search/search.js';
import { prepareFilter } from '../../dist/search/select-feeds.js';
import { withStore } from '../../dist/store/store.js';
import { getFeedKey } from '../../dist/url/variants.js';
import QUERIES from './support/search-queries.json' with { type: 'json' };

const RESULT_COUNT = 5;
const { values: flags, positionals: files } = parseArgs({
  options: { store: { type: 'string' }, model: { type: 'string' }, 'held-out': { type: 'boolean' } },
  allowPositionals: true,
});
const querySet = flags['held-out'] ? 'heldOut' : 'tuning';
using stateDirectory = mkdtempDisposableSync(join(tmpdir(), 'fountain-bench-'));
const storeOptions = { stateDir: stateDirectory.path, store: flags.store };
const toTopic = (name) => name.replace(/^.*recommended-|\.opml$|[^a-z]/gi, '');
const getTopicKey = (href) => getFeedKey(URL.parse(href)?.href ?? href).replace(/\/$/, '');
const topicsByFeed = new Map();
const getTopics = (feed) => topicsByFeed.get(getTopicKey(feed.rss_href)) ?? [];

let outlines = '';
for (const file of files) {
  for (const { href, title = '', description = '' } of parseOpmlSubscriptions(readFileSync(file))) {
    topicsByFeed.getOrInsert(getTopicKey(href), []).push(toTopic(basename(file)));
    outlines += `<outline xmlUrl="${escapeXml(href)}" text="${escapeXml(title)}" description="${escapeXml(description)}"/>\n`;
  }
}

async function printPrecision(store, name, cases) {
  let [hitCount, resultCount] = [0, 0];
  for (const { filter, topics } of cases) {
    const { feeds } = await getSearchPage(store, { ...filter, limit: RESULT_COUNT });
    hitCount += feeds.filter((feed) => getTopics(feed).some((topic) => topics.includes(topic))).length;
    resultCount += feeds.length;
  }
  const formatShare = (count) => `${((100 * count) / RESULT_COUNT / cases.length).toFixed(1)}%`;
  console.log(`${name} (${cases.length}): ${formatShare(hitCount)} on topic, ${formatShare(resultCount)} filled`);
}

const listSearches = (language) =>
  Object.entries(QUERIES).flatMap(([name, queries]) =>
    queries[querySet][language].map((search) => ({ filter: { search, related: true }, topics: [toTopic(name)] })),
  );

await importFeeds([Readable.from([`<opml><body>${outlines}</body></opml>`])], storeOptions);
await withStore(storeOptions, async (store) => {
  await prepareFilter(store, { search: 'news', related: true }, { model: flags.model, onNotice: console.log });
  await printPrecision(store, 'English queries', listSearches('english'));
  await printPrecision(store, 'Queries in other languages', listSearches('other'));
  const { feeds } = await getSearchPage(store, { limit: topicsByFeed.size });
  await printPrecision(
    store,
    'Similar feeds',
    feeds.map((feed) => ({ filter: { like: feed.rss_href }, topics: getTopics(feed) })),
  );
});
