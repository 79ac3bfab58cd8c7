// Sets are combined with lookahead, because the translated RegExp uses the `u` flag, which has no set operations.

export type CharSet = {
  /** RegExp source that matches one character of the set. */
  source: string;
  /** The text between the brackets, if the set is a simple character class. */
  classBody?: string;
};

/** Escapes `codePoint` unless it is a letter or digit: V8 does not optimize a RegExp with a long source. */
export function escapeCodePoint(codePoint: number): string {
  const character = String.fromCodePoint(codePoint);
  return /[\p{L}\d]/u.test(character) ? character : `\\u{${codePoint.toString(16)}}`;
}

export function createCharSet(classBody: string): CharSet {
  return { source: `[${classBody}]`, classBody };
}

export function complementSet({ source, classBody }: CharSet): CharSet {
  return { source: classBody === undefined ? `(?:(?!${source})[^])` : `[^${classBody}]` };
}

export function unionSets(sets: CharSet[]): CharSet {
  const classBody = sets.map((set) => set.classBody ?? '').join('');
  const compositeSets = sets.filter((set) => set.classBody === undefined);
  if (compositeSets.length === 0) return createCharSet(classBody);
  // A lookahead is atomic, so overlapping members cause no backtracking.
  return { source: `(?:(?=${[createCharSet(classBody), ...compositeSets].map((set) => set.source).join('|')})[^])` };
}

export function intersectSets(left: CharSet, right: CharSet): CharSet {
  return { source: `(?:(?=${left.source})${right.source})` };
}
