import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { prepareModel } from '../../src/search/embedding/model-selection.js';
import { embedFeeds, indexFeeds } from '../../src/search/indexing.js';
import { countPendingVectors, readChangedBlocks } from '../../src/store/search/vectors.js';
import { createEntry, describeOnBothEngines } from '../catalog/helpers.js';
import { MODEL_DIRECTORY } from '../support/model.js';

/** One full batch and a partial one. */
const FEED_COUNT = 2600;
const formatImportPath = (path) => JSON.stringify(new URL(`../../dist/${path}`, import.meta.url));

/** Embeds until its second batch of vectors is written but not committed, and then sends itself SIGKILL. */
const CRASHING_SCRIPT = `
  import { embedFeeds } from ${formatImportPath('search/indexing.js')};
  import { openStore } from ${formatImportPath('store/store.js')};
  const store = await openStore(JSON.parse(process.argv[1]));
  const runTransaction = store.transaction.bind(store);
  let hasCommittedBatch = false;
  store.transaction = (callback) =>
    runTransaction(async (tx) => {
      await callback(tx);
      if (hasCommittedBatch) process.kill(process.pid, 'SIGKILL');
    });
  await embedFeeds(store, { onProgress: () => (hasCommittedBatch = true) });
  await store.close();
`;

describeOnBothEngines('embedding', (open) => {
  test('resumes after kill -9 inside a transaction, and embeds each feed once', async () => {
    const { store, storeOptions, save, listNames } = await open();
    const getTitle = (index) => (index % 2500 === 1 ? 'Football' : 'Piano');
    await save(Array.from({ length: FEED_COUNT }, (_, index) => createEntry(`n${index}`, { title: getTitle(index) })));
    await indexFeeds(store);
    await prepareModel(store, { model: MODEL_DIRECTORY });
    async function countEmbeddedFeeds() {
      const blocks = await Array.fromAsync(readChangedBlocks(store.db, 0));
      return blocks.reduce((sum, [, { ids }]) => sum + ids.filter(Boolean).length, 0);
    }

    const args = ['--input-type=module', '--eval', CRASHING_SCRIPT, JSON.stringify(storeOptions)];
    const child = spawn(process.execPath, args, { stdio: 'inherit' });
    onTestFinished(() => child.kill('SIGKILL'));
    expect(await once(child, 'exit')).toEqual([null, 'SIGKILL']);
    expect([await countEmbeddedFeeds(), await countPendingVectors(store.db)]).toEqual([2500, 100]);

    expect([await embedFeeds(store), await embedFeeds(store)]).toEqual([100, 0]);
    expect(await countEmbeddedFeeds()).toBe(FEED_COUNT);
    expect((await listNames({ search: 'soccer', related: true })).sort()).toEqual(['n1', 'n2501']);
  });
});
