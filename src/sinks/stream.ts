import { writeFile } from 'node:fs/promises';
import type { Writable } from 'node:stream';
import { FountainError, getErrorMessage } from '../common/errors.js';
import { replaceFile } from '../common/replace-file.js';
import { createCallbackSink, type Sink } from './sink.js';

const WRITE_ERROR_MESSAGES: Record<string, string> = {
  EPIPE: 'the pipe was closed',
  ECONNRESET: 'the pipe was closed',
  ERR_STREAM_DESTROYED: 'the pipe was closed',
  ENOSPC: 'the disk is full',
  EDQUOT: 'the disk quota is exceeded',
  EFBIG: 'the file has reached its size limit',
  ENOENT: 'its directory does not exist',
  EEXIST: 'a file already exists at that path',
  ENOTDIR: 'a path component is not a directory',
  EISDIR: 'it is a directory',
  EACCES: 'permission denied',
};

/** Wraps a failed write to `name` in a `FountainError`, with the system error as its `cause`. */
export function createWriteError(name: string, error: unknown): FountainError {
  if (error instanceof FountainError) return error;
  const cause = WRITE_ERROR_MESSAGES[(error as NodeJS.ErrnoException).code ?? ''] ?? getErrorMessage(error);
  return new FountainError(`Cannot write to ${name}: ${cause}.`, { cause: error });
}

/** Writes an output file atomically. An existing one is replaced only if Fountain wrote it and it is unmodified. */
export async function writeOutputFile(
  path: string,
  content: string | Uint8Array | AsyncIterable<string | Uint8Array>,
  mode?: number,
): Promise<void> {
  try {
    await replaceFile(path, (tempPath) => writeFile(tempPath, content, { flag: 'wx', flush: true, mode }));
  } catch (error) {
    throw createWriteError(path, error);
  }
}

/** Whether an error of `writeText` means that a reader such as `head` has closed the pipe. */
export function isPipeClosed(error: unknown): boolean {
  return ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code === 'EPIPE';
}

function ignoreErrorEvent(): void {}

/** Resolves when `stream` has flushed `text`, so a slow reader applies backpressure. */
export function writeText(stream: Writable, text: string | Uint8Array, name = 'stdout'): Promise<void> {
  // A failed write also emits `error`, which would crash the process without a listener.
  if (!stream.listeners('error').includes(ignoreErrorEvent)) stream.on('error', ignoreErrorEvent);
  return new Promise((resolve, reject) => {
    stream.write(text, (error) => (error ? reject(createWriteError(name, stream.errored ?? error)) : resolve()));
  });
}

/** JSON allows these unescaped, but terminals interpret them and some readers treat them as line breaks. */
const UNSAFE_CHARACTERS = /[\x7f-\x9f\u2028\u2029]/g;
const escapeCharacter = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

export function formatJsonLine(value: unknown): string {
  return `${JSON.stringify(value).replace(UNSAFE_CHARACTERS, escapeCharacter)}\n`;
}

/** Creates a sink that writes one JSON line per record to `stream`, which is left open. */
export function createJsonLinesSink<Record>(
  stream: Writable,
  id: string,
  transform: (record: Record) => unknown,
): Sink<Record> {
  const formatLine = (record: Record) => formatJsonLine(transform(record));
  return createCallbackSink(id, (records) => writeText(stream, records.map(formatLine).join('')));
}
