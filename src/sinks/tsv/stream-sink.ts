import type { Writable } from 'node:stream';
import type { FeedRow } from '../../feed/model.js';
import type { RowSink } from '../sink.js';
import { createCallbackSink } from '../sink.js';
import { writeText } from '../stream.js';
import { formatTsv } from './fields.js';

/** `getExistingRows` for an output that starts empty on every run. */
export const getNoExistingRows: RowSink['getExistingRows'] = async () => ({
  isComplete: true,
  hrefs: [],
  getCheckpoint: () => '',
});

/** Creates a sink that writes TSV rows to `stream`, which is left open. */
export function createStreamRowSink(stream: Writable, id = 'stdout'): RowSink {
  const sink = createCallbackSink<FeedRow>(id, (rows) => writeText(stream, formatTsv(rows), id));
  return { ...sink, batchSize: 1000, getExistingRows: getNoExistingRows };
}
