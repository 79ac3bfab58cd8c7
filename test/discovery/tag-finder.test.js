import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { TagFinder } from '../../src/discovery/html/tag-finder.js';

test('every tag is among the candidates, in any letter case and at any buffer alignment', async () => {
  const finder = new TagFinder(['link', 'meta']);
  const fragments = fc.array(fc.constantFrom('<link ', '<LiNk\n', '<META/', '<meta>', '<', 'x', 'ink ', 'é'), {
    size: 'medium',
  });
  const property = fc.property(fragments, fc.nat(3), (parts, misalignment) => {
    const bytes = Buffer.from(' '.repeat(misalignment) + parts.join(''), 'latin1').subarray(misalignment);
    const tags = [...parts.join('').matchAll(/<(?:link|meta)[\s/>]/gi)].map(({ index }) => index);
    expect(finder.findCandidateOffsets(bytes).filter((offset) => tags.includes(offset))).toEqual(tags);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
