// What callers need of a download without loading the HTTP client.
import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import { FountainError } from '../../common/errors.js';

export const DEFAULT_MODEL = 'minishlab/potion-base-8M';

export type DownloadOptions = {
  signal?: AbortSignal;
  onNotice?(text: string): void;
  /** Reports the download of the model's weights. */
  onDownloadProgress?(doneBytes: number, totalBytes: number): void;
};

/** The Hub has no such model, so a retry cannot succeed. */
export class UnknownModelError extends FountainError {}

export function getModelCacheDirectory(name: string): string {
  return resolve(process.env.MODEL_CACHE_DIR || join(envPaths('fountain', { suffix: '' }).cache, 'models'), name);
}
