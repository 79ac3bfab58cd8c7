// A store remembers its model: a name on the Hugging Face Hub, the absolute path of a directory, or `none`.
import { existsSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { FountainError, getErrorMessage, UsageError } from '../../common/errors.js';
import { MINUTE, sleep } from '../../common/time.js';
import { readSetting, SERVER_SETTING_KEYS, writeSetting } from '../../store/queue/settings.js';
import type { StoreReader } from '../../store/search/select.js';
import { getVectorIndexState } from '../../store/search/vectors.js';
import type { Store } from '../../store/store.js';
import { type EmbeddingModel, loadModel, MODEL_FILES } from './model.js';
import { DEFAULT_MODEL, type DownloadOptions, getModelCacheDirectory, UnknownModelError } from './model-cache.js';

export type ModelOptions = DownloadOptions & {
  /** A Model2Vec model's name on Hugging Face, its directory, or `none`. The store remembers it. */
  model?: string;
};

const SETTING_KEY = SERVER_SETTING_KEYS.model;
const NO_MODEL = 'none';
const RETRY_INTERVAL_MS = 5 * MINUTE;
const HUB_NAME = /^\w[\w.-]*\/\w[\w.-]*$/;

const getStoredChoice = async (store: StoreReader) =>
  (await store.execute((db) => readSetting<string>(db, SETTING_KEY))) ?? DEFAULT_MODEL;
const getDirectory = (choice: string) => (isAbsolute(choice) ? choice : getModelCacheDirectory(choice));

/** Returns undefined unless the files of `choice` are on this machine and intact. */
function tryLoadModel(choice: string): EmbeddingModel | undefined {
  if (choice === NO_MODEL) return undefined;
  try {
    return loadModel(getDirectory(choice));
  } catch {
    return undefined;
  }
}

/** Returns the store's model, if it is on this machine. Never downloads. */
export const getSelectedModel = async (store: StoreReader) => tryLoadModel(await getStoredChoice(store));

/** Like `getSelectedModel`, but only if the stored vectors are that model's. */
export async function getSearchModel(store: StoreReader): Promise<EmbeddingModel | undefined> {
  const state = await store.execute(getVectorIndexState);
  const model = state && (await getSelectedModel(store));
  return model?.id === state?.modelId ? model : undefined;
}

function parseChoice(model: string): string {
  if (model === NO_MODEL || (HUB_NAME.test(model) && !existsSync(join(model, MODEL_FILES.weights)))) return model;
  if (!existsSync(model))
    throw new UsageError(`model must be none, a directory or a name such as ${DEFAULT_MODEL}, got "${model}"`);
  loadModel(resolve(model));
  return resolve(model);
}

const resolveChoice = async (store: StoreReader, model: string | undefined) =>
  model === undefined ? getStoredChoice(store) : parseChoice(model);

/**
 * Downloads the model if it is missing or corrupt, and makes it the store's. If it is unavailable, reports that to
 * `onNotice` and returns false. Throws if `options.model` names something that is no model.
 */
export async function prepareModel(store: Store, options: ModelOptions): Promise<boolean> {
  const choice = await resolveChoice(store, options.model);
  let isAvailable = true;
  if (choice !== NO_MODEL && !tryLoadModel(choice)) {
    let isDownloaded = false;
    try {
      if (!isAbsolute(choice)) await (await import('./model-download.js')).downloadModel(choice, options);
      isDownloaded = true;
      loadModel(getDirectory(choice));
    } catch (error) {
      options.signal?.throwIfAborted();
      const message = `the model ${choice} is unavailable (${getErrorMessage(error)})`;
      if (options.model !== undefined && (isDownloaded || error instanceof UnknownModelError))
        throw new FountainError(message, { cause: error });
      options.onNotice?.(`searching by words alone: ${message}`);
      isAvailable = false;
    }
  }
  if (options.model !== undefined) await store.transaction((tx) => writeSetting(tx, SETTING_KEY, choice));
  return isAvailable;
}

/** Like `prepareModel`, but only if that needs no download. Returns false if it does. */
export async function prepareLocalModel(store: Store, options: ModelOptions): Promise<boolean> {
  const choice = await resolveChoice(store, options.model);
  if (HUB_NAME.test(choice) && !tryLoadModel(choice)) return false;
  await prepareModel(store, options);
  return true;
}

/** Retries `prepareModel` until it succeeds or `signal` aborts. Reports only the first failure, and never throws. */
export async function prepareModelWithRetries(store: Store, options: ModelOptions & { signal: AbortSignal }) {
  const { signal, onNotice, onDownloadProgress } = options;
  try {
    let isAvailable = await prepareModel(store, options);
    while (!isAvailable) {
      await sleep(RETRY_INTERVAL_MS, signal);
      isAvailable = signal.aborted || (await prepareModel(store, { signal, onDownloadProgress }));
    }
  } catch (error) {
    if (!signal.aborted) onNotice?.(getErrorMessage(error));
  }
}
