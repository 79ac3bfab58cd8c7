import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { generateFeed } from '../../src/feed/generate/generate-feed.js';
import { stripInvalidXml } from '../../src/feed/text.js';
import {
  arbitraryDate,
  arbitraryText,
  createItem,
  PROPERTY_OPTIONS,
  parseValidFeed,
  parseWithFeedparser,
  RSS,
} from './samples.js';

const FORMATS = ['rss', 'atom', 'json'];
const CHANNEL = {
  title: 'All',
  link: 'https://site.example/',
  description: 'Merged',
  selfUrl: 'https://site.example/all',
};
const generate = (items, format) => generateFeed({ ...CHANNEL, items }, format);

test.each(FORMATS)('items round-trip through %s', (format) => {
  const { items } = parseValidFeed(RSS);
  const pickComparedFields = ({ title, link, published, categories, enclosures, content }) => ({
    title,
    link,
    published,
    categories,
    enclosures,
    html: content[0]?.value ?? title,
  });
  const feed = parseValidFeed(generate(items, format));
  expect(feed).toMatchObject({ format, title: 'All', subtitle: 'Merged', link: CHANNEL.link });
  expect(feed.items.map(pickComparedFields)).toEqual(items.map(pickComparedFields));
});

test.each(FORMATS)('empty items get distinct ids in %s, the same each time', (format) => {
  const items = [createItem(), createItem(), createItem({ published: new Date(Number.NaN) })];
  expect(new Set(parseValidFeed(generate(items, format)).items.map(({ id }) => id)).size).toBe(3);
  expect(generate(items, format)).toBe(generate(structuredClone(items), format));
});

test('required elements are generated when the input lacks them', () => {
  expect(JSON.parse(generate([], 'json')).items).toEqual([]);
  expect(parseValidFeed(generate([createItem()], 'atom')).items).toMatchObject([
    { id: expect.stringMatching(/^urn:/), title: 'Untitled', updated: new Date(0), content: [{ value: 'Untitled' }] },
  ]);
});

test('a name is not written as an RSS author, plain text is escaped, and an id is not padded', () => {
  const xml = generate(
    [createItem({ id: 'a&b', authors: [{ name: 'Desk' }], summary: { value: '<b>', type: 'text/plain' } })],
    'rss',
  );
  expect(xml).toContain('<dc:creator>Desk</dc:creator>');
  expect(xml).toContain('<guid isPermaLink="false"><![CDATA[a&b]]></guid>');
  expect(parseValidFeed(xml).items[0].summary.value).toBe('&lt;b&gt;');
});

test.each(['rss', 'atom'])('a strict parser accepts %s for arbitrary items', async (format) => {
  const text = fc.record({ value: arbitraryText, type: fc.constantFrom('text/plain', 'text/html') });
  const fields = fc.record(
    {
      id: arbitraryText,
      title: arbitraryText,
      link: arbitraryText.map((path) => `https://site.example/${path}`),
      summary: text,
      content: fc.array(text, { maxLength: 2 }),
      published: arbitraryDate,
      categories: fc.array(arbitraryText, { maxLength: 2 }),
      authors: fc.array(fc.record({ name: arbitraryText, email: arbitraryText }), { maxLength: 2 }),
    },
    { requiredKeys: [] },
  );
  const property = fc.asyncProperty(fc.array(fields.map(createItem), { maxLength: 3 }), async (items) => {
    const xml = generate(items, format);
    expect(stripInvalidXml(xml)).toBe(xml);
    expect(await parseWithFeedparser(xml, { strict: true, resume_saxerror: false })).toHaveLength(items.length);
  });
  await fc.assert(property, { ...PROPERTY_OPTIONS, numRuns: 100 });
});
