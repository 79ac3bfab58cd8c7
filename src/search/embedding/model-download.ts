// Downloads a model from the Hugging Face Hub into the user's cache.
import { createHash } from 'node:crypto';
import { createWriteStream, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { FountainError } from '../../common/errors.js';
import { MINUTE, SECOND } from '../../common/time.js';
import { combineSignals } from '../../common/timeout.js';
import { destroyResponse, getResponseHeader, ServiceClient } from '../../http/service-client.js';
import { Downloader } from '../../sources/downloader.js';
import { tryFileLock } from '../../store/sqlite/file-lock.js';
import { MODEL_FILES } from './model.js';
import { DEFAULT_MODEL, type DownloadOptions, getModelCacheDirectory, UnknownModelError } from './model-cache.js';

const DEFAULT_MODEL_REVISION = 'bf8b056651a2c21b8d2565580b8569da283cab23';
const DEFAULT_MODEL_HASHES = {
  [MODEL_FILES.tokenizer]: 'e67e803f624fb4d67dea1c730d06e1067e1b14d830e2c2202569e3ef0f70bb50',
  [MODEL_FILES.weights]: 'f65d0f325faadc1e121c319e2faa41170d3fa07d8c89abd48ca5358d9a223de2',
};
const RESPONSE_TIMEOUT_MS = 4 * SECOND;
/** On a network that drops packets, only one search in this period waits for the timeout. */
const TIMEOUT_TTL_MS = 10 * MINUTE;
const GIT_HASH_LENGTH = 40;

/**
 * Returns the hash that the Hub lists for `url`: SHA-256 for a large file, and otherwise that of its Git blob. Sends
 * one request and no retry, so that a search without a network starts at once.
 */
async function requestListedHash(url: URL, directory: string, signal?: AbortSignal): Promise<string | undefined> {
  const timeoutFile = join(directory, 'timed-out');
  if (Date.now() - (statSync(timeoutFile, { throwIfNoEntry: false })?.mtimeMs ?? 0) < TIMEOUT_TTL_MS)
    throw new FountainError(`${url.host} timed out a few minutes ago`);
  const client = new ServiceClient(url, {});
  const timeout = AbortSignal.timeout(RESPONSE_TIMEOUT_MS);
  try {
    const response = await client.sendRequest(url, { method: 'HEAD', signal: combineSignals(signal, timeout) });
    if ('kind' in response) throw new FountainError(response.reason);
    destroyResponse(response);
    // The Hub returns 401 for a repository that does not exist.
    const ErrorClass = [401, 404].includes(response.statusCode) ? UnknownModelError : FountainError;
    if (response.statusCode >= 400)
      throw new ErrorClass(`${url.host}${url.pathname} returned HTTP ${response.statusCode}`);
    const etag = getResponseHeader(response, 'x-linked-etag') ?? getResponseHeader(response, 'etag') ?? '';
    return /\b(?:[\da-f]{64}|[\da-f]{40})\b/.exec(etag)?.[0];
  } catch (error) {
    if (!timeout.aborted) throw error;
    writeFileSync(timeoutFile, '');
    throw new FountainError(`${url.host} did not respond within ${RESPONSE_TIMEOUT_MS / SECOND} s`);
  } finally {
    client.closeConnection();
  }
}

async function downloadFile(url: URL, file: string, expectedHash: string, options: DownloadOptions): Promise<void> {
  const { onNotice = () => {}, onDownloadProgress } = options;
  const signal = combineSignals(options.signal);
  const downloader = new Downloader(url, {}, { signal, onNotice });
  const partialFile = `${file}.partial`;
  try {
    const { bytes, size = 0 } = await downloader.open(url);
    const hash =
      expectedHash.length === GIT_HASH_LENGTH ? createHash('sha1').update(`blob ${size}\0`) : createHash('sha256');
    async function* readChunks() {
      let doneBytes = 0;
      for await (const chunk of bytes) {
        hash.update(chunk);
        doneBytes += chunk.length;
        onDownloadProgress?.(doneBytes, Math.max(size, doneBytes));
        yield chunk;
      }
    }
    await pipeline(readChunks, createWriteStream(partialFile, { flush: true }), { signal });
    const actualHash = hash.digest('hex');
    if (actualHash !== expectedHash)
      throw new FountainError(`${url.pathname} has the hash ${actualHash}, expected ${expectedHash}`);
    renameSync(partialFile, file);
  } finally {
    downloader.closeConnection();
    rmSync(partialFile, { force: true });
  }
}

/** Downloads the model `name` to `getModelCacheDirectory(name)`. A file appears there only once its hash is verified. */
export async function downloadModel(name: string, options: DownloadOptions = {}): Promise<void> {
  if (/^(?:1|on|yes|true)$/i.test(process.env.HF_HUB_OFFLINE ?? '')) throw new FountainError('HF_HUB_OFFLINE is set');
  const endpoint = (process.env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/$/, '');
  const revision = name === DEFAULT_MODEL ? DEFAULT_MODEL_REVISION : 'main';
  const directory = getModelCacheDirectory(name);
  mkdirSync(directory, { recursive: true });
  const lock = tryFileLock(directory, 'download');
  if (!lock) throw new FountainError('another process is downloading it');
  try {
    for (const fileName of Object.values(MODEL_FILES)) {
      const url = URL.parse(`${endpoint}/${name}/resolve/${revision}/${fileName}`);
      if (!url) throw new FountainError('HF_ENDPOINT is not a URL');
      const listedHash = await requestListedHash(url, directory, options.signal);
      const expectedHash = name === DEFAULT_MODEL ? DEFAULT_MODEL_HASHES[fileName] : listedHash;
      if (!expectedHash) throw new FountainError(`${url.host} lists no hash for ${fileName}`);
      const onDownloadProgress = fileName === MODEL_FILES.weights ? options.onDownloadProgress : undefined;
      await downloadFile(url, join(directory, fileName), expectedHash, { ...options, onDownloadProgress });
    }
  } finally {
    await lock.release();
  }
}
