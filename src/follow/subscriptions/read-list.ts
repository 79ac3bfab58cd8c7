import { stat } from 'node:fs/promises';
import { FountainError, getErrorMessage } from '../../common/errors.js';
import { readAllBytes, readInput } from '../../common/input.js';
import type { Outline } from '../../feed/opml/opml-parser.js';
import { type FetcherOptions, withFetcher } from '../../http/fetcher.js';
import { fetchSource, type SourceResponses } from '../../polling/source-lookup.js';
import { createOutline } from '../../sources/list/outline-entries.js';
import { isSourceList, parseOutlines } from '../../sources/list/outline-formats.js';
import { getDisplayHost } from '../../url/redact.js';
import { parseUserUrl } from '../../url/user-input.js';

const MAX_LIST_MIB = 32;

/** Returns whether `input` denotes a file or stdin. An existing file takes precedence over a host of the same name. */
export async function isFile(input: string): Promise<boolean> {
  return input === '-' || (!input.includes('://') && (await stat(input).then(Boolean, () => false)));
}

/** Reads the outlines of the list file at `path`. */
export function readListFile(path: string): Promise<Outline[]> {
  return readAndParseList(path, parseOutlines);
}

/** Passes the content of the list file at `path`, which may be gzipped, to `parse`. Errors name the file. */
export async function readAndParseList<List>(path: string, parse: (bytes: Buffer) => List): Promise<List> {
  try {
    return parse(await readAllBytes(readInput(path), 'it', MAX_LIST_MIB));
  } catch (error) {
    throw new FountainError(`cannot read ${path}: ${getErrorMessage(error)}`, { cause: error });
  }
}

/**
 * Reads the outlines of a list file or URL. A URL that is not a list yields one outline for itself, and its response is
 * added to `responses`.
 */
export async function readList(
  input: string,
  options: FetcherOptions & { signal?: AbortSignal },
  responses?: SourceResponses,
): Promise<Outline[]> {
  if (!parseUserUrl(input) || (await isFile(input))) return readListFile(input);
  const { url, outcome } = await withFetcher(options, (fetcher) => fetchSource(fetcher, input));
  if (outcome.kind !== 'fetched' || !isSourceList(outcome.body)) {
    responses?.set(input.trim(), { url, outcome });
    return [createOutline(input, 1)];
  }
  try {
    return parseOutlines(outcome.body);
  } catch (error) {
    throw new FountainError(`cannot read the list at ${getDisplayHost(url)}: ${getErrorMessage(error)}`, {
      cause: error,
    });
  }
}
