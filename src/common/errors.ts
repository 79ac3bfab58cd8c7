/** An operational error. The CLI prints its message without a stack trace and exits with code 1. */
export class FountainError extends Error {
  override name = 'FountainError';
}

/** An invalid flag, value or combination of options. The CLI exits with code 2. */
export class UsageError extends FountainError {
  override name = 'UsageError';
}

export function getErrorMessage(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return getErrorMessage(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}
