// Mutates sample documents by repeating parts of them, which exposes backtracking, rescanning and stack overflows.
import * as fc from 'fast-check';
import { FountainError } from '../../src/common/errors.js';

const SPECIAL_TOKENS = [
  ...' \t\r\n\0"\'\\/<>[](){}&#%*$,;:|=.-_~@?!`a1é\u0301\u200b中😀',
  ...['\r\n', '\\"', '<!--', '-->', '<![CDATA[', ']]>', '<?', '<a>', '</b>', '&amp;', '&#', '%2', 'http://', 'a.com'],
];
const SIZE_RATIO = 8;
/** Quadratic growth gives a ratio of 64. Below `minMs`, garbage collection and compilation dominate. */
const SUPERLINEAR = { ratio: 3 * SIZE_RATIO, minMs: 150, measurementCount: 3 };

function createMutationArbitrary(samples) {
  return fc.constantFrom(...samples).chain((sample) => {
    const tokens = sample.match(/\w+|[^\w]/gu);
    const index = fc.nat(tokens.length);
    const slice = fc.tuple(index, fc.nat(24)).map(([start, count]) => tokens.slice(start, start + count + 1).join(''));
    const line = fc.constantFrom(...sample.split(/(?<=\n)/));
    const tag = fc.constantFrom(...(sample.match(/<[^<>]*>|\S+ ?/g) ?? []));
    const special = fc.constantFrom(...SPECIAL_TOKENS);
    const unit = fc.array(fc.oneof(special, special, slice, line, tag), { minLength: 1, maxLength: 2 });
    const repetition = fc.record({
      index,
      unit: unit.map((parts) => parts.join('') || ' '),
      isNumbered: fc.constantFrom(false, false, true),
    });
    return fc.record({
      tokens: fc.constant(tokens),
      repetitions: fc.array(repetition, { minLength: 1, maxLength: 2 }),
      isTruncated: fc.constantFrom(false, false, true),
    });
  });
}

function repeatUnit({ unit, isNumbered }, length) {
  const count = Math.ceil(length / unit.length);
  if (!isNumbered || !/\w/.test(unit)) return unit.repeat(count);
  // Distinct names defeat deduplication. A constant width keeps the length proportional to `count`.
  const numberUnit = (_, index) => unit.replace(/\w(?=\W*$)/, `$&${index.toString(36).padStart(4, '0')}`);
  return Array.from({ length: Math.ceil(length / (unit.length + 4)) }, numberUnit).join('');
}

function applyMutation({ tokens, repetitions, isTruncated }, length) {
  const end = isTruncated ? Math.max(...repetitions.map(({ index }) => index)) : tokens.length;
  const parts = [...tokens.slice(0, end), ''];
  for (const repetition of repetitions)
    parts[repetition.index] = repeatUnit(repetition, length / repetitions.length) + parts[repetition.index];
  return parts.join('');
}

/** Returns the CPU time of this thread, which other processes do not inflate. */
export function getCpuTimeMs() {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

/** Rejecting the input is no error. */
async function measureMs(parse, text) {
  const startMs = getCpuTimeMs();
  try {
    await parse(text);
  } catch (error) {
    if (!(error instanceof FountainError)) throw error;
  }
  return getCpuTimeMs() - startMs;
}

async function findDefect(parse, mutation, length) {
  await measureMs(parse, applyMutation(mutation, 1));
  const text = applyMutation(mutation, length);
  let largeMs = Infinity;
  for (let count = 0; count < SUPERLINEAR.measurementCount; count++) {
    largeMs = Math.min(largeMs, await measureMs(parse, text));
    if (largeMs < SUPERLINEAR.minMs) return undefined;
    const smallMs = await measureMs(parse, applyMutation(mutation, length / SIZE_RATIO));
    if (largeMs < SUPERLINEAR.ratio * smallMs) return undefined;
  }
  return `${Math.round(largeMs)} ms, superlinear`;
}

function formatMutation({ tokens, repetitions, isTruncated }) {
  const formatRepetition = ({ index, unit, isNumbered }) =>
    `${JSON.stringify(unit)}${isNumbered ? ' numbered' : ''} after ${JSON.stringify(tokens.slice(0, index).join('').slice(-30))}`;
  return repetitions.map(formatRepetition).join(', ') + (isTruncated ? ', truncated' : '');
}

/** Yields a description of each mutation, of about `length` characters, that crashes `parse` or takes superlinear time. */
export async function* fuzzParser({ parse, samples }, { seed, numRuns, length }) {
  for (const mutation of await fc.sample(createMutationArbitrary(samples), { seed, numRuns, unbiased: true })) {
    const defect = await findDefect(parse, mutation, length).catch((error) =>
      error.stack.split('\n', 4).join(' ').slice(0, 400),
    );
    if (defect) yield `${defect}: ${formatMutation(mutation)}`;
  }
}
