import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    env: {
      // No test downloads a model, or finds one in the user's cache. See test/support/model.js.
      HF_HUB_OFFLINE: '1',
      MODEL_CACHE_DIR: join(import.meta.dirname, 'node_modules/.cache/no-models'),
      // A test that omits stateDir must not open the user's store.
      XDG_DATA_HOME: join(import.meta.dirname, 'node_modules/.cache/test-data'),
    },
    testTimeout: 60_000,
    hookTimeout: 120_000,
    // The slow tests mostly wait for servers, so no core is kept free.
    maxWorkers: Math.min(availableParallelism(), 4),
  },
});
