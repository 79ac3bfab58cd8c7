import { getBlockListVersion, readBlocks } from '../store/catalog/blocks.js';
import type { Db } from '../store/store.js';
import { BlockList } from '../url/block-list.js';

/** Returns a function that loads the store's block list, and rereads it only when its version has changed. */
export function createBlockListLoader(): (db: Db) => Promise<BlockList> {
  let cached: { version: string; list: BlockList } | undefined;
  return async (db) => {
    const version = await getBlockListVersion(db);
    if (cached?.version !== version) cached = { version, list: new BlockList(await readBlocks(db)) };
    return cached.list;
  };
}
