// Downloads the default embedding model for the tests, unless it is there already. Build first.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MODEL_FILES } from '../dist/search/embedding/model.js';
import { DEFAULT_MODEL } from '../dist/search/embedding/model-cache.js';
import { downloadModel } from '../dist/search/embedding/model-download.js';
import { MODEL_CACHE_DIRECTORY, MODEL_DIRECTORY } from '../test/support/model.js';

process.env.MODEL_CACHE_DIR = MODEL_CACHE_DIRECTORY;
if (!existsSync(join(MODEL_DIRECTORY, MODEL_FILES.weights))) await downloadModel(DEFAULT_MODEL);
