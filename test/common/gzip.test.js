import { expect, test } from 'vitest';
import { getGzipHeaderLength } from '../../src/common/gzip.js';

const createHeader = (flags, fields) =>
  Buffer.from(`\x1f\x8b\x08${String.fromCharCode(flags)}\0\0\0\0\0\x03${fields}`, 'latin1');

test.each([
  ['no optional field', createHeader(0, 'data'), 10],
  ['every optional field', createHeader(30, '\x02\0exname\0comment\0CCdata'), 29],
  ['a reserved flag', createHeader(0x20, 'data'), 0],
  ['an unterminated name', createHeader(26, 'name'), 0],
  ['a truncated extra field', createHeader(4, '\xff\0ex'), 0],
  ['another magic number', Buffer.from('WARC/1.0\r\nWARC-Type'), 0],
])('the length of a gzip header with %s', (_, bytes, expected) => expect(getGzipHeaderLength(bytes)).toBe(expected));
