import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { findNewItemsByOutput } from '../../src/follow/items/seen-by-output.js';
import { findNewItems, MAX_REMOVED_ITEM_COUNT } from '../../src/polling/item-identity.js';

const createDate = (number) => new Date(Date.UTC(2024, 0, number));
const createItem = (name, changes) => ({
  id: `http://example.com/?p=${name}`,
  link: `http://example.com/${name}`,
  title: name,
  summary: { value: `About ${name}` },
  published: createDate(1),
  content: [],
  enclosures: [],
  ...changes,
});
const createItems = (names, change = () => ({})) => [...names].map((name) => createItem(name, change(name)));
const joinTitles = (newItems) => newItems.map(({ item }) => item.title).join('');
const createWeatherItems = (dayNumber, text) =>
  createItems('ab', (name) => ({
    id: name + dayNumber,
    published: createDate(dayNumber),
    summary: { value: name + text },
  }));
const createItemsWithSameId = (names) => createItems(names, () => ({ id: 'same' }));
const createItemsWithoutKeys = (names) =>
  createItems(names, () => ({ id: undefined, link: undefined, published: undefined }));

test.each([
  ['nothing changed', createItems('ab'), createItems('ab'), ''],
  ['an undated item', createItems('a'), [createItem('b', { published: undefined }), createItem('a')], 'b'],
  ['a backdated item', createItems('a'), [createItem('a'), createItem('b', { published: new Date(0) })], 'b'],
  ['an edited item', createItems('a'), [createItem('a', { title: 'A!', published: createDate(2) })], ''],
  ['ids that turn to https', createItems('a'), [createItem('a', { id: 'https://example.com/?p=a', title: 'A!' })], ''],
  ['a new id scheme', createItems('ab'), createItems('cab', (name) => ({ id: `urn:${name}` })), 'c'],
  ['a new id for the only item', createItems('a'), [createItem('a', { id: 'urn:a' })], ''],
  [
    'a new domain',
    createItems('ab'),
    createItems('cab', (name) => ({ id: `urn:${name}`, link: `http://b.org/${name}` })),
    'c',
  ],
  [
    'new ids and titles',
    createItems('ab'),
    createItems('ab', (name) => ({ id: `urn:${name}`, title: `${name} | B` })),
    '',
  ],
  [
    'new ids and dates at each poll',
    createItems('ab'),
    createItems('ab', (name) => ({ id: `urn:${name}`, published: createDate(9) })),
    '',
  ],
  ['fixed links and titles with new reports', createWeatherItems(1, 'sun'), createWeatherItems(2, 'rain'), 'ab'],
  [
    'a new item similar to one still present',
    createItems('a'),
    [createItem('a', { id: 'urn:2' }), createItem('a')],
    'a',
  ],
  [
    'a new item with the title and date of a removed one',
    createItems('ab'),
    [createItem('a', { id: '2', link: 'c' }), createItem('b')],
    'a',
  ],
  ['one id for all items', createItemsWithSameId('a'), createItemsWithSameId('ba'), 'b'],
  ['neither ids nor links', createItemsWithoutKeys('a'), createItemsWithoutKeys('ba'), 'b'],
  ['an item listed twice', [], createItems('aa'), 'a'],
])('%s', (_, before, after, expected) => {
  const { newItems, seen } = findNewItems(after, findNewItems(before).seen);
  expect(joinTitles(newItems)).toBe(expected);
  expect(findNewItems(after, seen).newItems).toEqual([]);
});

/** Returns the new titles of each of `documents` after the first. */
function findNewTitlesPerPoll(documents) {
  let { seen, newItems: allNewItems } = findNewItems(documents[0]);
  const newTitles = documents.slice(1).map((items) => {
    const result = findNewItems(items, seen);
    ({ seen } = result);
    allNewItems = allNewItems.concat(result.newItems);
    return joinTitles(result.newItems);
  });
  expect(new Set(allNewItems.map(({ key }) => key)).size).toBe(allNewItems.length);
  return newTitles.join();
}

const createIncident = (title, dayNumber, text, changes) =>
  createItem(title, {
    id: undefined,
    link: 'http://example.com/status',
    published: dayNumber && createDate(dayNumber),
    summary: text && { value: text },
    ...changes,
  });
const home = { link: 'http://example.com/' };
const createConstantIdFields = (name) => ({ id: 'always', link: `http://example.com/${name}` });

test.each([
  [
    'one link',
    [
      [createIncident('a', 1)],
      [createIncident('b', 2), createIncident('c', 2)],
      [createIncident('d', 2)],
      [createIncident('e', 2)],
    ],
    'bc,d,e',
  ],
  [
    'one link, one item at a time',
    [[createIncident('a', 1)], [createIncident('b', 2)], [createIncident('a', 1)]],
    'b,',
  ],
  [
    'one link, and a list that shrinks',
    [[createIncident('a', 1)], [createIncident('b', 2), createIncident('a', 1)], [createIncident('b', 2)]],
    'b,',
  ],
  ['one link and title', [[createIncident('a', 1, 'sun')], [createIncident('a', 2, 'rain')]], 'a'],
  ['one link, and only titles', [[createIncident('a')], [createIncident('b')]], 'b'],
  ['the home page and one date', [[createIncident('a', 1, 'x', home)], [createIncident('b', 1, 'y', home)]], 'b'],
  [
    'one id',
    [
      [createIncident('a', 1, 'x', createConstantIdFields('a'))],
      [createIncident('b', 2, 'y', createConstantIdFields('b'))],
    ],
    'b',
  ],
  ['no id and a new date at each poll', [[createIncident('a', 1, 'x')], [createIncident('a', 2, 'x')]], ''],
  ['no id and an edit', [[createIncident('a', 1, 'x')], [createIncident('A', 1, 'x!')]], ''],
  [
    'an id and a rewrite',
    [[createItem('a')], [createItem('a', { title: 'A', published: createDate(2), summary: { value: 'x' } })]],
    '',
  ],
])('a feed with %s', (_, documents, expected) => expect(findNewTitlesPerPoll(documents)).toBe(expected));

const RIBBON = { value: 'The mayor cut the ribbon on Monday.' };
const createStory = (title, changes) => {
  const link = `http://example.com/${encodeURIComponent(title.toLowerCase().replaceAll(' ', '-'))}`;
  return createItem(title, { id: link, link, summary: RIBBON, ...changes });
};
const addOlderItem = (...items) => items.map((entry) => [entry, createItem('older')]);
const atNine = { published: new Date('2024-01-01T09:00Z') };
const ownLink = { link: 'http://example.com/7' };

test.each([
  [
    'corrected twice',
    addOlderItem(createStory('New brige'), createStory('New bridge'), createStory('Old bridge')),
    ',',
  ],
  ['corrected in the only item', [[createStory('Neue Brüke', atNine)], [createStory('Neue Brücke', atNine)]], ''],
  [
    'hashed',
    addOlderItem(createStory('Brige', { id: 'f1', ...ownLink }), createStory('Bridge', { id: 'e2', ...ownLink })),
    '',
  ],
  [
    'new, on another day',
    addOlderItem(createStory('North'), createStory('South', { published: createDate(2) })),
    'South',
  ],
  [
    'new, with the old item still present',
    [[createStory('North')], [createStory('South'), createStory('North')]],
    'South',
  ],
  [
    'new, with boilerplate text',
    [
      [createStory('North'), createStory('East')],
      [createStory('South'), createStory('East')],
    ],
    'South',
  ],
  ['new, with no other item to identify boilerplate', [[createStory('North')], [createStory('South')]], 'South'],
  [
    'new, with a numbered id',
    addOlderItem(createStory('North', { id: '1' }), createStory('South', { id: '2' })),
    'South',
  ],
])('a headline in the id that is %s', (_, documents, expected) =>
  expect(findNewTitlesPerPoll(documents)).toBe(expected),
);

test('a long feed that is temporarily empty causes no duplicates', () => {
  const items = createItems(Array.from({ length: 1000 }, (_, index) => `n${index}`));
  expect(findNewItems(items, findNewItems([], findNewItems(items).seen).seen).newItems).toEqual([]);
});

test('the seen state is bounded', () => {
  let seen = '';
  for (let index = 0; index < 1000; index++) ({ seen } = findNewItems([createItem(`n${index}`)], seen));
  expect(seen.length).toBe((1 + MAX_REMOVED_ITEM_COUNT) * 24);
});

test('over any series of documents, each item is new to each output exactly once', async () => {
  const poll = fc.record({
    names: fc.subarray([...'abcdefgh']),
    outputs: fc.subarray(['x', 'y', 'z'], { minLength: 1 }),
  });
  const property = fc.property(fc.array(poll), (polls) => {
    let seenByOutput = [];
    const [actual, expected] = [[], new Set()];
    for (const { names, outputs } of polls) {
      const result = findNewItemsByOutput(outputs, createItems(names), seenByOutput);
      seenByOutput = JSON.parse(JSON.stringify(result.seenByOutput));
      for (const output of outputs) for (const name of names) expected.add(output + name);
      for (const { outputs, newItems } of result.groups)
        actual.push(...outputs.flatMap((outputId) => newItems.map((entry) => outputId + entry.item.title)));
    }
    expect(actual.sort()).toEqual([...expected].sort());
  });
  await fc.assert(property, { seed: 5, numRuns: 200 });
});
