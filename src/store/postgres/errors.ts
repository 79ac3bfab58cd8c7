import { getErrorMessage } from '../../common/errors.js';

/**
 * - `unavailable`: the server is down, starting, stopping or full, or the connection dropped.
 * - `unreachable`: a network or DNS failure, which at startup may be a wrong host name.
 * - `conflict`: a serialization failure or deadlock.
 * - `row`: the table rejects a row's values.
 * - `setup`: the role's privileges or the column types allow no row at all.
 */
export type PostgresErrorKind = 'unavailable' | 'unreachable' | 'conflict' | 'row' | 'setup';

/** Matches a SQLSTATE or a socket error code. The first match wins. */
const KINDS_BY_CODE: [RegExp, PostgresErrorKind][] = [
  [/^(?:57P0[123]|53300|ECONNREFUSED|ECONNRESET|EPIPE)$/, 'unavailable'],
  [/^(?:08...|E(?!RR_)[A-Z_]+)$/, 'unreachable'],
  [/^(?:40001|40P01)$/, 'conflict'],
  // Invalid data, a violated constraint or view check, an oversized index entry, or an exception raised by a trigger.
  [/^(?:22...|23...|44...|54000|P0001)$/, 'row'],
  // Excludes a missing table or column, since reconnecting creates the former and reports the latter.
  [/^(?:42501|42804|42846|42883|42809|428C9|0A000)$/, 'setup'],
];
/** The driver's own errors have no code. */
const KINDS_BY_MESSAGE: [RegExp, PostgresErrorKind][] = [
  [/^connection terminated/i, 'unavailable'],
  [/connection error|timeout exceeded when trying to connect|read timeout/i, 'unreachable'],
];

export function classifyPostgresError(error: unknown): PostgresErrorKind | undefined {
  const code = String((error as { code?: unknown } | undefined)?.code);
  const match =
    KINDS_BY_CODE.find(([codes]) => codes.test(code)) ??
    KINDS_BY_MESSAGE.find(([text]) => text.test(getErrorMessage(error)));
  return match?.[1];
}

/** Whether a retry of the same operation may succeed. */
export function isTransientPostgresError(error: unknown): boolean {
  const kind = classifyPostgresError(error);
  return kind === 'unavailable' || kind === 'unreachable' || kind === 'conflict';
}
