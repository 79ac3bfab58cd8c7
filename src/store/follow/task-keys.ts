/** A task's key starts with its kind, so that a query can filter by kind without reading the payload. */
type TaskKind = 'article' | 'alert-poll' | 'alert-entry';

export function createTaskKey(kind: TaskKind, ...parts: string[]): string {
  return [kind, ...parts].join(':');
}

/** Returns a SQL `like` pattern for the keys of `kind`. */
export function getTaskKeyPattern(kind: TaskKind): string {
  return createTaskKey(kind, '%');
}
