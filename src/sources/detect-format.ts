import { constants, gunzipSync } from 'node:zlib';
import { type ByteStream, isGzip, peekBytes } from '../common/input.js';
import { decodeText } from '../feed/decode.js';
import { isArchiveName, isPathsFile } from './warc/paths-file.js';
import { hasWarcSignature } from './warc/record-reader.js';

/** `head` is the decompressed start of the input, and `bytes` the complete input, not decompressed. */
export type DetectedFormat = { format: 'archive' | 'paths' | 'list'; head: Buffer; text: string; bytes: ByteStream };

const HEAD_BYTES = 4096;

/** Links may be typed or arrive slowly, so one line must suffice unless it starts markup. */
function isHeadSufficient(head: Buffer): boolean {
  if (head.length >= HEAD_BYTES) return true;
  const text = isGzip(head) ? '' : decodeText(head);
  return !/^\s*<(?!https?:)/.test(text) && /^[ \t]*[^\s#].*[\r\n]/m.test(text);
}

function decompressHead(head: Buffer): Buffer {
  try {
    return isGzip(head) ? gunzipSync(head, { finishFlush: constants.Z_SYNC_FLUSH }) : head;
  } catch {
    // The corruption may be in the second half.
    return head.length > 256 ? decompressHead(head.subarray(0, head.length / 2)) : Buffer.alloc(0);
  }
}

/** Detects the format from the content, or from `name` if the first bytes are corrupt. */
export async function detectFormat(bytes: ByteStream, name: string): Promise<DetectedFormat> {
  const { head: rawHead, stream } = await peekBytes(bytes, isHeadSufficient);
  const head = decompressHead(rawHead.subarray(0, HEAD_BYTES)).subarray(0, HEAD_BYTES);
  const text = decodeText(head);
  const lines = text.split(/[\r\n]+/);
  // The last line may be incomplete.
  if (lines.length > 1) lines.pop();
  const isArchive = hasWarcSignature(head) || isArchiveName(name);
  return { format: isArchive ? 'archive' : isPathsFile(lines) ? 'paths' : 'list', head, text, bytes: stream };
}
