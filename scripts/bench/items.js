// Times searches of a large item archive, and checks that its size levels off. The store is generated if it is empty.
// Usage: node scripts/bench/items.js --state-dir DIR [--store URL] [--items 5000000] [--searches 40]
// --retention instead archives --items items in each 90 days of a simulated year, and prints the store's size.
import { statSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { deleteExpiredItems } from '../../dist/follow/archive/maintenance.js';
import { countMatchesByDay, getItemPage } from '../../dist/follow/archive/search-items.js';
import { withStore } from '../../dist/store/store.js';
import { createSeededRandom, getWordByRank, sampleZipf } from './catalog-data.js';
import { CATEGORY_COUNT, DAY, FEED_COUNT, generateItems, getFeedUrl, VOCABULARY_SIZE } from './support/item-data.js';

const RETENTION_DAYS = 90;
const STEP_DAYS = 15;
const { values } = parseArgs({
  options: {
    'state-dir': { type: 'string' },
    store: { type: 'string' },
    items: { type: 'string', default: '5000000' },
    searches: { type: 'string', default: '40' },
    retention: { type: 'boolean' },
  },
});
if (!values['state-dir']) throw new Error('--state-dir is required');
const random = createSeededRandom(7);
const pickWord = () => getWordByRank(sampleZipf(random, VOCABULARY_SIZE));
const pickIndex = (count) => Math.floor(random() * count);

/** Query words are as skewed as the words of the texts. */
const SEARCHES = {
  'no words': () => ({}),
  'one word': () => ({ search: pickWord() }),
  'one word, best': () => ({ search: pickWord(), sort: 'best' }),
  'two words': () => ({ search: `${pickWord()} ${pickWord()}` }),
  'two words, best': () => ({ search: `${pickWord()} ${pickWord()}`, sort: 'best' }),
  phrase: () => ({ search: `"${pickWord()} ${pickWord()}"` }),
  'OR and exclusion': () => ({ search: `${pickWord()} OR ${pickWord()} -${pickWord()}` }),
  prefix: () => ({ search: `${pickWord()}*` }),
  'last week': () => ({ search: `${pickWord()} ${pickWord()}`, since: '7d' }),
  'a past week': () => ({ search: pickWord(), since: '9w', until: '8w' }),
  category: () => ({ search: pickWord(), category: `category ${pickIndex(CATEGORY_COUNT)}` }),
  feed: () => ({ search: pickWord(), feed: getFeedUrl(pickIndex(FEED_COUNT)) }),
};

async function measureSearches(createFilter, search) {
  const samples = [];
  for (let index = 0; index < values.searches; index++) {
    const [filter, startedAt, usage] = [createFilter(), performance.now(), process.threadCpuUsage()];
    await search(filter);
    const { user, system } = process.threadCpuUsage(usage);
    samples.push({ clock: performance.now() - startedAt, cpu: (user + system) / 1000 });
  }
  return samples;
}

function printPercentiles(name, samples) {
  const formatTimes = (field) => {
    const times = samples.map((sample) => sample[field]).sort((a, b) => a - b);
    return [0.5, 0.95].map((fraction) => times[Math.ceil(times.length * fraction) - 1].toFixed(0)).join(' / ');
  };
  console.log(`${name}: p50 / p95 ${formatTimes('clock')} ms, CPU ${formatTimes('cpu')} ms`);
}

function getStoreBytes({ engine }) {
  engine.sqlite?.exec('pragma wal_checkpoint(truncate)');
  return engine.sqlite ? statSync(engine.label).size : Number.NaN;
}

async function measureRetention(store) {
  const itemCount = Math.round((values.items * STEP_DAYS) / RETENTION_DAYS);
  for (let day = 0; day < 360; day += STEP_DAYS) {
    const startTime = Date.now() + (day - 360) * DAY;
    await generateItems(store, { itemCount, startTime, dayCount: STEP_DAYS, random });
    await deleteExpiredItems(store, startTime + STEP_DAYS * DAY);
    console.log(`day ${day + STEP_DAYS}: ${(getStoreBytes(store) / 2 ** 20).toFixed(1)} MiB`);
  }
}

async function measureArchive(store) {
  if ((await getItemPage(store, {})).items.length === 0) {
    const startTime = Date.now() - RETENTION_DAYS * DAY;
    await generateItems(store, { itemCount: Number(values.items), startTime, dayCount: RETENTION_DAYS, random });
  }
  const countQuery = store.db.selectFrom('archive_items').select(store.db.fn.countAll().as('count'));
  const { count } = await countQuery.executeTakeFirst();
  console.log(`${count} items, ${Math.round(getStoreBytes(store) / count)} bytes each`);
  const allSamples = [];
  for (const [name, createFilter] of Object.entries(SEARCHES)) {
    const samples = await measureSearches(createFilter, (filter) => getItemPage(store, filter));
    printPercentiles(name, samples);
    allSamples.push(...samples);
  }
  printPercentiles('all searches', allSamples);
  const daySamples = await measureSearches(SEARCHES['one word'], (filter) => countMatchesByDay(store, filter));
  printPercentiles('matches by day', daySamples);
}

await withStore(
  { stateDir: values['state-dir'], store: values.store },
  values.retention ? measureRetention : measureArchive,
);
