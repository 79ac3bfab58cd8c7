import { expect, test } from 'vitest';
import { releaseBuffer } from '../../src/http/response-body.js';

test('releaseBuffer frees a buffer, unless it shares its memory', () => {
  const [own, larger, pooled] = [Buffer.alloc(100_000), Buffer.alloc(100_000), Buffer.from('small')];
  for (const body of [own, larger.subarray(0, 50_000), pooled]) releaseBuffer(body);
  expect([own.length, larger.length, pooled.toString()]).toEqual([0, 100_000, 'small']);
});
