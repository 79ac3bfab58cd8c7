import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { FountainError, UsageError } from '../../common/errors.js';
import type { ByteStream } from '../../common/input.js';
import { readLines } from '../../common/lines.js';

/** One of `count` equal partitions of a paths file. `position` starts at 1. */
export type PathsPartition = { position: number; count: number };

const ARCHIVE_NAME = /\.(?:warc|wat|wet)(?:\.gz)?$/i;
const COMMON_CRAWL_URL = 'https://data.commoncrawl.org/';
/** Ten times the archive count of a complete Common Crawl crawl. */
const MAX_PATHS = 1_000_000;

const isPath = (line: string) => line !== '' && !line.startsWith('#');

export function isArchiveName(name: string): boolean {
  return ARCHIVE_NAME.test(name);
}

/** Returns whether `lines` contain only archive paths. */
export function isPathsFile(lines: readonly string[]): boolean {
  const paths = lines.map((line) => line.trim()).filter(isPath);
  return paths.length > 0 && paths.every(isArchiveName);
}

export function parsePart(text: string): PathsPartition {
  const [position = 0, count = 0] = /^(\d{1,9})\/(\d{1,9})$/.exec(text.trim())?.slice(1).map(Number) ?? [];
  if (position < 1 || position > count)
    throw new UsageError(`invalid --part "${text}": expected INDEX/COUNT with 1 <= INDEX <= COUNT, such as 3/32`);
  return { position, count };
}

export async function readPaths(
  bytes: ByteStream,
  { position, count }: PathsPartition = { position: 1, count: 1 },
): Promise<string[]> {
  const paths: string[] = [];
  for await (const lines of readLines(bytes)) {
    for (const line of lines) if (isPath(line.trim())) paths.push(line.trim());
    if (paths.length > MAX_PATHS) throw new FountainError(`more than ${MAX_PATHS} archive paths; split the file`);
  }
  if (/\.wet\b/i.test(paths[0] ?? '')) throw new FountainError('WET files contain no links; use wat.paths.gz instead');
  return paths.filter((_, index) => index % count === position - 1);
}

/** Paths are relative to the root of the crawl's tree, which a mirror may keep in any directory. */
function findTreeRoot(listPath: string, path: string): string | undefined {
  const index = listPath.indexOf(`/${path.split('/', 1)[0]}/`);
  return index < 0 ? undefined : listPath.slice(0, index + 1);
}

/** Resolves the `path` of a listed archive. A remote `pathsFile` never resolves to a local file. */
export function resolveArchivePath(path: string, pathsFile: URL | string): URL | string {
  if (pathsFile instanceof URL || /^https?:\/\//i.test(path)) {
    const directory = path.includes('/') ? '/' : '.';
    const base =
      pathsFile instanceof URL
        ? new URL(findTreeRoot(pathsFile.pathname, path) ?? directory, pathsFile).href
        : undefined;
    const url = URL.parse(path, base);
    if (!url) throw new FountainError('not a valid URL');
    return url;
  }
  const directories = [dirname(pathsFile), findTreeRoot(resolve(pathsFile), path) ?? '.', '.'];
  const file = directories.map((directory) => resolve(directory, path)).find(existsSync);
  return file ?? (path.startsWith('crawl-data/') ? new URL(path, COMMON_CRAWL_URL) : path);
}
