import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { type FileHandle, mkdir, open, readdir, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { assertReplaceable, createOverwriteError } from '../../common/replace-file.js';
import type { Chunk } from './format-types.js';

const CHECKSUM_FILE = 'SHA256SUMS';
/** Inside the release directory, which may be a mount point or a git clone and so cannot be replaced by a rename. */
const STAGING_DIRECTORY = '.next-release';

class StagedFile {
  readonly #handle: FileHandle;
  readonly #hash = createHash('sha256');

  constructor(handle: FileHandle) {
    this.#handle = handle;
  }

  async write(chunk: Chunk = ''): Promise<void> {
    const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
    this.#hash.update(bytes);
    await this.#handle.writeFile(bytes);
  }

  /** Syncs and closes the file. Returns its SHA-256 checksum. */
  async finish(): Promise<string> {
    await this.#handle.sync();
    await this.#handle.close();
    return this.#hash.digest('hex');
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#handle.close();
  }
}

export type { StagedFile };

/** Returns the checksums of the release in `directory` by file name. Throws if the file lists other than `names`. */
async function readChecksums(directory: string, names: readonly string[]): Promise<Map<string, string>> {
  const path = join(directory, CHECKSUM_FILE);
  const lines = existsSync(path) ? (await readFile(path, 'utf8')).split(/\r?\n/).filter(Boolean) : [];
  const checksums = new Map(lines.map((line) => [line.slice(66), line.slice(0, 64)]));
  if (lines.length > 0 && (lines.length !== names.length || !names.every((name) => checksums.has(name))))
    throw createOverwriteError(path);
  return checksums;
}

async function assertUnmodified(directory: string, names: readonly string[], checksums: Map<string, string>) {
  for (const name of names)
    await assertReplaceable(join(directory, name), (checksum) => checksum === checksums.get(name));
}

/** Moves completely staged files into `directory`, the checksum file last, then deletes the staging directory. */
async function commitStagedFiles(directory: string, names: readonly string[]): Promise<void> {
  const stagingDirectory = join(directory, STAGING_DIRECTORY);
  if (existsSync(join(stagingDirectory, CHECKSUM_FILE))) {
    const stagedNames = (await readdir(stagingDirectory)).filter((name) => name !== CHECKSUM_FILE);
    // A file may have been edited while the release was staged.
    await assertUnmodified(directory, stagedNames, await readChecksums(directory, names));
    for (const name of [...stagedNames, CHECKSUM_FILE])
      await rename(join(stagingDirectory, name), join(directory, name));
  }
  await rm(stagingDirectory, { recursive: true, force: true });
}

/** Returns whether `directory` holds a release. Throws if one of `names` exists and is not as a release wrote it. */
export async function prepareDirectory(directory: string, names: readonly string[]): Promise<boolean> {
  await commitStagedFiles(directory, names);
  const checksums = await readChecksums(directory, names);
  await assertUnmodified(directory, names, checksums);
  return checksums.size > 0;
}

/** Calls `write` with staged files, which replace those in `directory` only if it succeeds. */
export async function replaceFiles<Name extends string, Value>(
  directory: string,
  names: readonly Name[],
  write: (files: Record<Name, StagedFile>) => Promise<Value>,
): Promise<Value> {
  const stagingDirectory = join(directory, STAGING_DIRECTORY);
  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(() => commitStagedFiles(directory, names));
  const createFile = async (name: string) => cleanup.use(new StagedFile(await open(join(stagingDirectory, name), 'w')));
  await mkdir(stagingDirectory);
  const files = {} as Record<Name, StagedFile>;
  for (const name of names) files[name] = await createFile(name);
  const value = await write(files);
  const checksums = await createFile('sums');
  for (const name of names) await checksums.write(`${await files[name].finish()}  ${name}\n`);
  await checksums.finish();
  // This rename is the commit point: if the process is killed after it, the next run moves the staged files.
  await rename(join(stagingDirectory, 'sums'), join(stagingDirectory, CHECKSUM_FILE));
  return value;
}
