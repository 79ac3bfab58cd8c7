import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { createFeedRow, getLatestHeadlines } from '../../src/feed/row.js';
import { cleanText, escapeXml } from '../../src/feed/text.js';
import { resolveReference } from '../../src/url/resolve.js';
import {
  ATOM,
  arbitraryText,
  createRss,
  JSON_FEED,
  PROPERTY_OPTIONS,
  parseDocument,
  parseValidFeed,
  RDF,
  RSS,
} from './samples.js';

const assertProperty = (...property) => fc.assert(fc.property(...property), PROPERTY_OPTIONS);

test('a body round-trips exactly, escaped or in CDATA', async () => {
  const body = arbitraryText.map((text) => `a${cleanText(text)}z`);
  await assertProperty(fc.array(body), fc.boolean(), (bodies, isCdata) => {
    const write = (text) => (isCdata ? `<![CDATA[${text.replaceAll(']]>', ']]]]><![CDATA[>')}]]>` : escapeXml(text));
    const feed = parseValidFeed(
      createRss(bodies.map((text) => `<item><description>${write(text)}</description></item>`).join('')),
    );
    expect(feed.items.map(({ summary }) => summary.value)).toEqual(bodies);
  });
});

test('a truncated feed keeps every complete item, and has no partial id', () => {
  const allItems = parseValidFeed(RSS).items;
  for (let length = RSS.indexOf('<item>'); length < RSS.length; length++) {
    const start = RSS.slice(0, length);
    const closed = start.split('</item>').length - 1;
    const { items } = parseValidFeed(start);
    expect(items.slice(0, closed)).toEqual(allItems.slice(0, closed));
    for (const [index, { id }] of items.entries()) expect([undefined, allItems[index].id]).toContain(id);
  }
});

test('a mutated feed gives a parse result, and a row of clean text', async () => {
  const edit = fc.tuple(fc.nat(), fc.nat(30), arbitraryText);
  const at = new Date('2024-06-01');
  const property = fc.property(fc.constantFrom(RSS, ATOM, RDF, JSON_FEED), fc.array(edit), (sample, edits) => {
    let document = sample;
    for (const [position, length, text] of edits) {
      const start = position % (document.length + 1);
      document = document.slice(0, start) + text + document.slice(start + length);
    }
    const { feed, cause } = parseDocument(document);
    if (!feed) return ['NotAFeed', 'BadFeed'].includes(cause);
    const row = createFeedRow('https://site.example/', feed, { status: 200, at });
    const texts = [...Object.values(row).flat(), ...getLatestHeadlines(feed, at).map(({ title }) => title)];
    return texts.every((text) => typeof text !== 'string' || (text && !/[\p{Cc}\p{Cs}]|\s\s|^\s|\s$/u.test(text)));
  });
  await fc.assert(property, { ...PROPERTY_OPTIONS, numRuns: 2000 });
});

test('a resolved URL equals the result of URL.parse', async () => {
  await assertProperty(fc.webUrl({ withQueryParameters: true, withFragments: true }), (url) => {
    expect(resolveReference(url, undefined)).toBe(URL.parse(url)?.href);
  });
});
