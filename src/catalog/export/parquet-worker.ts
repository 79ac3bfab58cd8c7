// Worker thread that encodes a release's Parquet file, which costs as much as reading the feeds and all other files.
import { serveRpcMethods } from '../../common/worker-rpc.js';
import { createParquetEncoder } from './parquet.js';

const encoder = createParquetEncoder();

const methods = {
  /** `json` is an array of feed records. A string avoids a structured clone of each object. */
  add: async (json: string) => encoder.add(JSON.parse(json)),
  end: async () => Buffer.concat([...encoder.end()]),
};

export type ParquetWorkerMethods = typeof methods;

serveRpcMethods(methods, () => {});
