import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { exportFeeds } from '../../dist/index.js';
import { startJetstreamServer } from '../support/jetstream.js';
import { startMockWeb } from '../support/mock-web.js';
import { createRealTempDirectory, restoreStore } from './dump.js';

/** Returns the sorted first column of the TSV `file`, with any duplicates. */
export const readFeedUrls = (file) => (readFileSync(file, 'utf8').match(/^[^\t\n]+/gm) ?? []).sort();

/** Calls `write(stream)`, and returns the parsed lines that it wrote. */
export async function collectJsonLines(write) {
  const stream = new PassThrough();
  const written = text(stream);
  await write(stream);
  stream.end();
  return (await written).split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
}

/** Restores a fixture with `restoreOptions` (see `restoreStore`), and serves `pages`. */
export async function openFixture({ pages, ...restoreOptions }) {
  const [directory, jetstream, web] = [
    createRealTempDirectory(),
    await startJetstreamServer(),
    await startMockWeb(pages),
  ];
  onTestFinished(jetstream.close);
  const storeOptions = await restoreStore({ ...restoreOptions, directory, jetstreamUrl: jetstream.url });
  const exportRows = (filter) =>
    collectJsonLines((stream) => exportFeeds(stream, { ...storeOptions, format: 'jsonl', ...filter }));
  const getPath = (name) => join(directory, name);
  return { web, pages, jetstream, storeOptions, options: { ...web.options, ...storeOptions }, exportRows, getPath };
}
