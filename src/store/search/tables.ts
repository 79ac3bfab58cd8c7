export type SearchTables = {
  /** The indexed feeds that have yet to be embedded, with their revision when they were queued. */
  pending_vectors: { id: number; revision: number };
  /** One signed byte per dimension. `slot` locates the feed in `vector_blocks`. */
  feed_vectors: { id: number; slot: number; vector: Uint8Array };
  /** `codes` is a `VectorBlock`. `version` is that of the write that last changed the block. */
  vector_blocks: { block: number; version: number; codes: Uint8Array };
};
