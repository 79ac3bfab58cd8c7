import { createHash, hash, randomUUID } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { lstat, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { FountainError } from './errors.js';

/** Beside the output files. Holds temporary files, and an empty marker file for each output file and its checksum. */
const METADATA_DIRECTORY = '.fountain';

function getMetadataPath(path: string, key: string): string {
  return join(dirname(path), METADATA_DIRECTORY, hash('sha256', `${basename(path)}/${key}`));
}

async function computeChecksum(path: string): Promise<string> {
  const digest = createHash('sha256');
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 })) digest.update(chunk);
  return digest.digest('hex');
}

export function createOverwriteError(path: string): FountainError {
  return new FountainError(
    `${path} was not written by Fountain, or has been modified since; move or delete it, or choose another path`,
  );
}

/**
 * Throws unless `path` is absent, empty, or has a SHA-256 checksum that `isOwnChecksum` accepts, by default one that
 * `replaceFile` recorded. Returns the checksum. Call it before long work, to fail early.
 */
export async function assertReplaceable(
  path: string,
  isOwnChecksum = (checksum: string) => existsSync(getMetadataPath(path, checksum)),
): Promise<string | undefined> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats) return undefined;
  if (!stats.isFile()) throw new FountainError(`${path} is not a regular file; choose another path`);
  if (stats.size === 0) return undefined;
  const checksum = await computeChecksum(path).catch(() => undefined);
  if (!checksum || !isOwnChecksum(checksum)) throw createOverwriteError(path);
  return checksum;
}

/**
 * Atomically replaces `path` with the file that `write` creates, if `assertReplaceable` permits it. A caller that holds
 * a lock on `path` passes a constant `tempKey`, so that the temporary file of a killed run is deleted.
 */
export async function replaceFile(
  path: string,
  write: (tempPath: string) => Promise<void>,
  tempKey: string = randomUUID(),
): Promise<void> {
  const tempPath = `${getMetadataPath(path, tempKey)}.tmp`;
  await mkdir(dirname(tempPath), { recursive: true });
  await rm(tempPath, { force: true });
  try {
    await write(tempPath);
    const [oldChecksum, checksum] = await Promise.all([assertReplaceable(path), computeChecksum(tempPath)]);
    // Both markers exist during the rename, so the file is recognized after a crash at any point.
    await writeFile(getMetadataPath(path, checksum), '', { flush: true });
    await rename(tempPath, path);
    if (oldChecksum && oldChecksum !== checksum) await rm(getMetadataPath(path, oldChecksum), { force: true });
  } finally {
    await rm(tempPath, { force: true });
  }
}
