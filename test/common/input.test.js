import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { openInput, readInput } from '../../src/common/input.js';
import { createTempDirectory } from '../support/command.js';

const COMPRESSED = gzipSync('a.example\n'.repeat(100));

function writeTempFile(bytes) {
  const path = join(createTempDirectory(), 'list');
  writeFileSync(path, bytes);
  return path;
}

test('detects gzip by content, in a file and in a stream of single bytes', async () => {
  expect(await text(readInput(writeTempFile(COMPRESSED)))).toBe('a.example\n'.repeat(100));
  expect(await text(readInput([...COMPRESSED].map((byte) => Uint8Array.of(byte))))).toBe('a.example\n'.repeat(100));
  expect(await text(readInput(['a']))).toBe('a');
});

test.each([
  ['there is no such file', () => join(createTempDirectory(), 'missing')],
  ['it is a directory', createTempDirectory],
  ['its gzip data is truncated', () => writeTempFile(COMPRESSED.subarray(0, -9))],
  ['its gzip data is corrupt', () => writeTempFile(Buffer.from(COMPRESSED).fill(0xff, 12, 20))],
])('reports the error: %s', async (message, path) => {
  await expect(text(readInput(path()))).rejects.toMatchObject({ name: 'FountainError', message });
});

test('opens a file at an offset only if its version is unchanged', async () => {
  const path = writeTempFile('abcdef');
  const first = await openInput(path);
  const readFromOffset = async () =>
    text((await openInput(path, undefined, { offset: 4, version: first.version })).bytes);
  expect([await text(first.bytes), await readFromOffset()]).toEqual(['abcdef', 'ef']);
  writeFileSync(path, 'abcdefg');
  expect(await readFromOffset()).toBe('abcdefg');
});
