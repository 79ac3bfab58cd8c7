// For a longer run: FUZZ_SEED=2 FUZZ_RUNS=2000 FUZZ_LENGTH=1000000 npx vitest run test/fuzz --testTimeout=0
import { expect, test } from 'vitest';
import { fuzzParser, getCpuTimeMs } from './fuzzer.js';
import { TARGETS } from './targets.js';

const { FUZZ_SEED = 1, FUZZ_RUNS = 40, FUZZ_LENGTH = 65_536 } = process.env;

function findDefects(target, numRuns) {
  const length = Math.min(Number(FUZZ_LENGTH), target.maxLength ?? Infinity);
  return Array.fromAsync(fuzzParser(target, { seed: Number(FUZZ_SEED), numRuns, length }));
}

test.each(Object.keys(TARGETS))('%s are parsed without a crash and in linear time', async (name) => {
  expect(await findDefects(TARGETS[name], Number(FUZZ_RUNS))).toEqual([]);
});

function consumeCpuTime(durationMs) {
  for (const endMs = getCpuTimeMs() + durationMs; getCpuTimeMs() < endMs;);
}

test.each([
  ['a crash', (text) => text.missing.length, 'TypeError'],
  ['quadratic time', (text) => consumeCpuTime(250 * (text.length / 32_768) ** 2), 'superlinear'],
])('the fuzzer detects %s', async (_, parse, expected) => {
  expect(await findDefects({ samples: ['a'], parse, maxLength: 32_768 }, 1)).toEqual([
    expect.stringContaining(expected),
  ]);
});
