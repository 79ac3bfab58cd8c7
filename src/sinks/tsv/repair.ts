import { isUtf8 } from 'node:buffer';
import type { FileHandle } from 'node:fs/promises';
import { FountainError } from '../../common/errors.js';
import { COLUMNS } from '../../feed/model.js';
import { detectHeaderLayout, splitFields, startsWithUrl } from './layout.js';
import { MAX_ROW_LENGTH } from './reader.js';

const MAX_TAIL_BYTES = 16 * MAX_ROW_LENGTH;

export async function readBytes(file: FileHandle, start: number, end: number): Promise<Buffer> {
  const position = Math.max(start, 0);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(end - position), 0, end - position, position);
  return buffer.subarray(0, bytesRead);
}

function isRow(record: string): boolean {
  const fields = splitFields(record, '\t');
  return Array.isArray(fields) && fields.length === COLUMNS.length;
}

/** A row truncated inside its URL looks like a list of one link, unless the file was known to be empty. */
function isTruncatedFirstRow(text: string, wasEmpty: boolean): boolean {
  if (/[\r\n]/.test(text)) return false;
  const columnCount = text.split('\t').length;
  if (startsWithUrl(text)) return (wasEmpty || columnCount > 1) && columnCount <= COLUMNS.length;
  return wasEmpty && /^"?(?:h[tps:/]*)?\0*$/.test(text);
}

/** Returns whether rows can be appended to a file that starts with `head`. */
function startsAsTsv(head: string): boolean {
  const text = head.trimStart();
  if (!text) return true;
  const record = /^(?:[^"\n]|"[^"]*")*/.exec(text)?.[0].replace(/\r$/, '') ?? '';
  const isReordered = detectHeaderLayout(record)?.columnIndexes?.some((position, index) => position !== index);
  return isRow(record) && !isReordered;
}

/** Throws if the file has other content, which repairing or appending would corrupt. Returns its line ending. */
export async function validateTsvFile(
  file: FileHandle,
  size: number,
  { path, wasEmpty }: { path: string; wasEmpty: boolean },
): Promise<string> {
  const bytes = await readBytes(file, 0, Math.min(size, MAX_ROW_LENGTH));
  const head = bytes.toString();
  const isUtf16 = /^\ufffd\ufffd|^[^\0]\0[^\0]\0/.test(head);
  if (isUtf16 || !(isTruncatedFirstRow(head, wasEmpty) || startsAsTsv(head))) {
    throw new FountainError(
      `${path} is not a UTF-8 TSV with Fountain's ${COLUMNS.length} columns, so it was not modified. To read links from it, use --from ${path}.`,
    );
  }
  // Postgres rejects a file with mixed line endings.
  return /^[^\n]*\r\n/.test(head) ? '\r\n' : '\n';
}

async function readLastLine(file: FileHandle, size: number): Promise<Buffer> {
  for (let length = 64 * 1024; ; length *= 4) {
    const end = await readBytes(file, size - length, size);
    const start = end.lastIndexOf('\n') + 1;
    if (start > 0 || length >= size || length >= MAX_TAIL_BYTES) return end.subarray(start);
  }
}

/**
 * Returns the repair for a file without a final line ending: truncate a partial last row, or terminate a complete one.
 */
export async function planTailRepair(
  file: FileHandle,
  size: number,
  newline: string,
): Promise<{ size: number; append?: string } | undefined> {
  const tail = await readLastLine(file, size);
  if (tail.length === 0) return undefined;
  const text = tail.toString();
  // Other tools write line breaks inside quotes, so the last line may be only the end of a row.
  const endsLongerRow =
    !startsWithUrl(text) && text.split('"').length % 2 === 0 && Array.isArray(splitFields(`"${text}`, '\t'));
  const isComplete = isUtf8(tail) && !text.includes('\0') && (isRow(text.replace(/\r$/, '')) || endsLongerRow);
  return isComplete ? { size, append: text.endsWith('\r') ? '\n' : newline } : { size: size - tail.length };
}
