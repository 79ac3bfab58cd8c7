import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { getUserTempDirectory } from '../../src/common/user-directory.js';
import { findSentKeys, markSent } from '../../src/store/crawl/sent-keys.js';
import { withStore } from '../../src/store/store.js';
import { createTempDirectory } from '../support/command.js';

test('batches of any size share one prepared statement, and keep their values exactly', async () => {
  await withStore({ stateDir: createTempDirectory() }, async ({ db, engine }) => {
    const prepare = vi.spyOn(engine.sqlite, 'prepare');
    const keys = Array.from(
      { length: 40 },
      (_, index) => ['007', '1e3', '"\\ é😀', "it's"][index % 4] + '0'.repeat(index),
    );
    for (let size = 5; size <= keys.length; size++) {
      expect((await markSent(db, 'out', keys.slice(0, size))).size).toBe(size === 5 ? 5 : 1);
      expect(await findSentKeys(db, 'out', keys.slice(0, size + 1))).toEqual(new Set(keys.slice(0, size)));
    }
    expect(prepare).toHaveBeenCalledTimes(2);
  });
});

test('a multi-row insert is atomic', async () => {
  await withStore({ stateDir: createTempDirectory() }, async ({ db }) => {
    const rows = ['a', 'b', 'a'].map((key) => ({ output: 'out', key }));
    await expect(db.insertInto('sent').values(rows).execute()).rejects.toThrow(/UNIQUE/);
    expect(await findSentKeys(db, 'out', ['a', 'b'])).toEqual(new Set());
  });
});

test('a lock directory that the user does not own is not used', () => {
  const [emptyDirectory, symlinkParent] = [createTempDirectory(), createTempDirectory()];
  const name = `fountain-locks-${process.getuid()}`;
  symlinkSync(emptyDirectory, join(symlinkParent, name));
  const getLockDirectoryIn = (directory) => vi.stubEnv('TMPDIR', directory) && getUserTempDirectory();
  const directories = [getLockDirectoryIn(emptyDirectory), getLockDirectoryIn(symlinkParent)];
  vi.unstubAllEnvs();
  expect(directories).toEqual([join(emptyDirectory, name), undefined]);
});
