// By default a test has no model (see vitest.config.js). To use the real one, pass `MODEL_DIRECTORY` as `model`.
import { join } from 'node:path';

/** `scripts/test` downloads the default model into this cache. */
export const MODEL_CACHE_DIRECTORY = join(import.meta.dirname, '../../node_modules/.cache/models');
export const MODEL_DIRECTORY = join(MODEL_CACHE_DIRECTORY, 'minishlab/potion-base-8M');
