import { lstatSync, mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Returns the private temporary directory of this user's processes, or undefined if another user owns that path. */
export function getUserTempDirectory(): string | undefined {
  const userId = process.getuid?.() ?? 0;
  const directory = join(tmpdir(), `fountain-locks-${userId}`);
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    const stats = lstatSync(directory);
    return stats.isDirectory() && stats.uid === userId ? directory : undefined;
  } catch {
    return undefined;
  }
}
