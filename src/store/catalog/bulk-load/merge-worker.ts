// Worker thread that merges an import's staged files into the catalog.
import { workerData } from 'node:worker_threads';
import { FountainError } from '../../../common/errors.js';
import { serveRpcMethods } from '../../../common/worker-rpc.js';
import { openStore, type Store } from '../../store.js';
import { mergeStagedFile } from './staging.js';

let store: Store | undefined;

const calls = {
  async merge(file: string) {
    try {
      store ??= await openStore({ stateDir: workerData, signal: AbortSignal.abort() });
      return await mergeStagedFile(store, file);
    } catch (error) {
      // The main thread retries the merge, since it can wait for a busy store, be aborted and report errors.
      if (error instanceof FountainError) return undefined;
      throw error;
    }
  },
};

export type LoadCalls = typeof calls;

serveRpcMethods(calls, () => store?.close());
