import { resolve } from 'node:path';
import envPaths from 'env-paths';

export function resolveStateDirectory(stateDir: string | undefined): string {
  return resolve(stateDir || process.env.STATE_DIR || envPaths('fountain', { suffix: '' }).data);
}
