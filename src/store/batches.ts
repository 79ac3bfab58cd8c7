/** Keeps a statement with up to 60 values per row below both engines' parameter limits. */
const ROWS_PER_STATEMENT = 500;

export function* splitIntoBatches<Value>(values: readonly Value[], size = ROWS_PER_STATEMENT): Iterable<Value[]> {
  for (let start = 0; start < values.length; start += size) yield values.slice(start, start + size);
}

/** Executes the statement that `buildQuery` returns for each batch of `values`, and returns the rows of all of them. */
export async function executeInBatches<Value, Row>(
  values: readonly Value[],
  buildQuery: (batch: Value[]) => { execute(): Promise<Row[]> },
  batchSize?: number,
): Promise<Row[]> {
  const results: Row[][] = [];
  for (const batch of splitIntoBatches(values, batchSize)) results.push(await buildQuery(batch).execute());
  return results.flat();
}

/**
 * Returns the last value for each key, sorted by key: Postgres rejects an upsert that affects a row twice, and a fixed
 * order prevents deadlocks.
 */
export function dedupeByKey<Value>(values: Iterable<Value>, getKey: (value: Value) => string): Value[] {
  const byKey = new Map<string, Value>();
  for (const value of values) byKey.set(getKey(value), value);
  return [...byKey.keys()].sort().map((key) => byKey.get(key) as Value);
}
