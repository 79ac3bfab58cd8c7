import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { sendInRequests } from '../../src/sinks/request-batching.js';

const arbitraryEntries = fc.array(fc.record({ bytes: fc.nat(150), isBad: fc.boolean() }), { maxLength: 40 });

test('rejects exactly the invalid entries, and delivers the rest in order, within maxBytes', () =>
  fc.assert(
    fc.asyncProperty(arbitraryEntries, async (entries) => {
      const delivered = [];
      const { rejected = [] } = await sendInRequests(entries, 100, async (requestEntries) => {
        if (requestEntries.length > 1)
          expect(requestEntries.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThanOrEqual(100);
        if (requestEntries.some(({ isBad }) => isBad)) return { kind: 'rejected', reason: 'bad' };
        delivered.push(...requestEntries);
        return { kind: 'accepted' };
      });
      expect(delivered).toEqual(entries.filter(({ isBad }) => !isBad));
      expect(rejected.map(({ index }) => index)).toEqual([...entries.keys()].filter((index) => entries[index].isBad));
    }),
    { seed: 1 },
  ));
