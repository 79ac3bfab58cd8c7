import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { UsageError } from '../../src/common/errors.js';
import { parseSearch } from '../../src/search/query-parser.js';
import { computeStemTerm } from '../../src/search/text/stemming.js';
import { analyzeTexts } from '../../src/search/text/text-terms.js';
import { getTextTerms, splitWords } from '../../src/search/text/tokenizer.js';
import { createEntry, describeOnBothEngines } from '../catalog/helpers.js';

const TITLES = {
  puppy: ['Training Puppies', 'en'],
  careful: ['Car Wash', 'en'],
  fresh: ['New York', 'en'],
  haus: ['Alte Häuser', 'de'],
  hard: ['Die Hard Fans', 'en'],
  journal: ["L'économie: journaux", 'fr'],
  kniga: ['Новые книги', 'ru'],
  oreilly: ["O’Reilly's Radar"],
  soul: ['R&B Weekly'],
  fsharp: ['F# Weekly'],
  grade: ['Grade F Weekly'],
  dotnet: ['ASP.NET Tips'],
  worth: ['Net Worth Tips'],
  editor: ['Notepad++ Tips'],
  jobs: ['IT Jobs'],
  farm: ['Farm Jobs'],
  madrasa: ['مَدْرَسَة'],
  mayim: ['מים'],
  dal: ['दाल'],
};

describeOnBothEngines('exact matching', (open) => {
  test('ignores inflection, stop words, apostrophes and vowel marks, but not symbols or quoted text', async () => {
    const catalog = await open();
    await catalog.save(
      Object.entries(TITLES).map(([name, [title, language]], index) =>
        createEntry(name, { title, language: language ?? null, site_href: null, publisher: `p${index}` }),
      ),
    );
    for (const [search, names] of Object.entries({
      'how to train a puppy': ['puppy'],
      '"train puppies"': [],
      '"training puppies"': ['puppy'],
      care: [],
      news: [],
      'die alten Häusern': ['haus'],
      'die wash': [],
      'die fans': ['hard'],
      'économies journal': ['journal'],
      "l'economie": ['journal'],
      'новая книга': ['kniga'],
      "o'reilly radars": ['oreilly'],
      'r&b': ['soul'],
      'f#': ['fsharp'],
      'f weekly': ['grade'],
      '.NET': ['dotnet'],
      'notepad++': ['editor'],
      notepad: ['editor'],
      'IT jobs': ['jobs'],
      'job -farms': ['jobs'],
      مدرسة: ['madrasa'],
      מַיִם: ['mayim'],
      दल: [],
    })) {
      expect(await catalog.listNames({ search }), search).toEqual(names);
    }
  });
});

test('rejects a search with too many words or prefixes', () => {
  expect(() => parseSearch('ab OR '.repeat(60))).toThrow('at most 48 words');
  expect(() => parseSearch('a* '.repeat(9))).toThrow('at most 8 prefixes, got 9');
});

test('any text is parsed or rejected with a usage error', () => {
  const unit = fc.constantFrom(...`a'&+#.*-" ,(語é`, 'OR', 'the', 'https://', 'm.', 'x.com', '\u0301', '\ud800');
  const property = fc.property(fc.string({ unit, maxLength: 30 }), (search) => {
    try {
      expect(parseSearch(search).clauses.every((clause) => clause.length > 0)).toBe(true);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
    }
  });
  return fc.assert(property, { seed: 5, numRuns: 500 });
});

test('the cached analysis of a text has the terms and stems of its words', async () => {
  const unit = fc.constantFrom(...` -,.'&+#/(’語É\n`, 'C', 'ferries', 'Häuser', 'the', '7', ' .net', 'x'.repeat(33));
  const listTerms = (terms) => terms.match(/\S+/g) ?? [];
  const property = fc.property(
    fc.string({ unit, maxLength: 20 }),
    fc.constantFrom('en', 'de', null),
    (text, language) => {
      const { literalTerms, otherTerms } = analyzeTexts([text], language);
      expect(listTerms(literalTerms)).toEqual(getTextTerms(text));
      const stemTerms = splitWords(text).flatMap((word) => computeStemTerm(word, language) ?? []);
      expect(listTerms(otherTerms)).toEqual(expect.arrayContaining(stemTerms));
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 1000 });
});
