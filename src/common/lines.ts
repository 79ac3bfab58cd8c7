import { getEncoding } from 'encoding-sniffer/sniffer';
import type { Input } from './input.js';

export const MAX_LINE_LENGTH = 16 * 1024;
const BOM_BYTES = 3;
/** A longer string would go to V8's large object space, which maps fresh memory for each allocation. */
const DECODE_CHUNK_BYTES = 64 * 1024;

function* decodeInChunks(decoder: InstanceType<typeof TextDecoder>, bytes: Uint8Array): Iterable<string> {
  for (let offset = 0; offset < bytes.length; offset += DECODE_CHUNK_BYTES) {
    yield decoder.decode(bytes.subarray(offset, offset + DECODE_CHUNK_BYTES), { stream: true });
  }
}

// The sniffer's own stream buffers the first KiB, which would stall interactive or slow input.
export async function* readText(input: Input): AsyncIterable<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let head = Buffer.alloc(0);
  for await (const chunk of input) {
    const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
    if (decoder) {
      yield* decodeInChunks(decoder, bytes);
      continue;
    }
    head = Buffer.concat([head, bytes]);
    if (head.length < BOM_BYTES) continue;
    decoder = new TextDecoder(getEncoding(head.subarray(0, BOM_BYTES), { defaultEncoding: 'utf-8' }));
    yield* decodeInChunks(decoder, head);
  }
  yield decoder ? decoder.decode() : head.toString();
}

/** Yields batches of lines as they arrive, including empty lines. Each line is truncated to `maxLength` characters. */
export async function* readLines(input: Input, maxLength = MAX_LINE_LENGTH): AsyncIterable<string[]> {
  const truncate = (line: string) => (line.length > maxLength ? line.slice(0, maxLength) : line);
  let partialLine = '';
  let isAfterCarriageReturn = false;
  for await (const decoded of readText(input)) {
    if (!decoded) continue;
    const text: string = isAfterCarriageReturn && decoded.startsWith('\n') ? decoded.slice(1) : decoded;
    isAfterCarriageReturn = text.endsWith('\r');
    const lines = text.includes('\r') ? text.split(/\r\n?|\n/) : text.split('\n');
    lines[0] = partialLine.length < maxLength ? partialLine + lines[0] : partialLine;
    partialLine = truncate(lines.pop() ?? '');
    if (lines.length > 0) yield lines.map(truncate);
  }
  if (partialLine) yield [partialLine];
}
