import { FountainError } from '../../common/errors.js';
import { type ByteStream, getInputName, type Input, peekBytes, readInput } from '../../common/input.js';
import { PostgresConnector } from '../../store/postgres/connector.js';
import { readTsv, type TsvProblem } from '../tsv/reader.js';
import { mergeRows, type NumberedRows } from './merge.js';
import { createIndexIfNew, openTable, withConnection } from './table.js';

export type LoadOptions = {
  postgres: string;
  /** Aborting leaves the table unchanged, and rejects with the signal's reason. */
  signal?: AbortSignal;
  onProblem?(problem: TsvProblem): void;
  onNotice?(text: string): void;
};

/** `read` counts all rows of the file, and `rejected` those that were invalid or that the table rejected. */
export type LoadSummary = { read: number; added: number; updated: number; rejected: number };

async function* readInputWithNamedErrors(file: string | Input, signal?: AbortSignal): ByteStream {
  try {
    yield* readInput(file, signal);
  } catch (error) {
    signal?.throwIfAborted();
    throw error instanceof FountainError
      ? new FountainError(`Cannot read ${getInputName(file)}: ${error.message}.`)
      : error;
  }
}

/**
 * Merges a 17-column file into `rss_feeds` in one transaction. `file` is a path, `-` or a stream, and may be gzipped.
 */
export async function loadTsvIntoPostgres(file: string | Input, options: LoadOptions): Promise<LoadSummary> {
  const { postgres, signal, onProblem, onNotice } = options;
  const server = new PostgresConnector(postgres);
  // An unreadable file is reported before the table is created.
  const { stream } = await peekBytes(readInputWithNamedErrors(file, signal), ({ length }) => length > 0);
  const summary = { read: 0, added: 0, updated: 0, rejected: 0 };

  function reportRejection(problem: TsvProblem): void {
    summary.rejected++;
    onProblem?.(problem);
  }

  async function* readBatches(): AsyncIterable<NumberedRows> {
    for await (const { rows, lines, problems } of readTsv(stream)) {
      summary.read += rows.length + problems.length;
      problems.forEach(reportRejection);
      yield { rows, numbers: lines };
    }
    if (summary.read > 0 && summary.rejected === summary.read) {
      throw new FountainError(`There is no valid row of 17 columns in ${getInputName(file)}.`);
    }
  }

  try {
    return await withConnection(server, signal, async (client) => {
      const table = await openTable(server, client);
      const { added, updated, outdated, rejected } = await mergeRows(table, readBatches());
      for (const { index, reason } of rejected) reportRejection({ line: index, reason });
      if (outdated > 0) onNotice?.(`skipped ${outdated} feed(s) that have since moved, opted out or been blocked`);
      // Building the index afterwards is much faster than updating it for each row.
      await createIndexIfNew(table);
      return { ...summary, added, updated };
    });
  } finally {
    // Not awaited, because a stalled stream would never resolve.
    void stream[Symbol.asyncIterator]()
      .return?.()
      .catch(() => {});
  }
}
