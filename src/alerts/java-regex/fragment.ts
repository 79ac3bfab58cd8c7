// A translated subexpression, with the properties that determine whether Java and JavaScript match it identically.

export type Fragment = {
  source: string;
  /** Replaces `source` when adjacent to another literal. Set only for literals. */
  sourceInRun?: string;
  canBeEmpty: boolean;
  /** Whether an empty match may be tried before a longer one. */
  prefersEmpty: boolean;
  /** In characters. `Infinity` if unbounded, or if Java cannot compute it. */
  maxLength: number;
  /** Whether Java assumes a single way to match, and so never backtracks into a repetition of the fragment. */
  isDeterministic: boolean;
  /** Whether it contains `\R`, the only deterministic construct that can match in two ways. */
  hasLineBreak: boolean;
};

export type Quantifier = { min: number; max: number; isLazy: boolean };

// V8 compiles by walking every path through successive choices, which can take years and cannot be interrupted.
// The traversal stops at a back-reference, so each choice is followed by one to `EMPTY_GROUP`, which always matches.
export const ALTERNATION_BARRIER = '\\k<empty>';
export const EMPTY_GROUP = '(?<empty>)';

export function createCharacterFragment(source: string): Fragment {
  return { source, canBeEmpty: false, prefersEmpty: false, maxLength: 1, isDeterministic: true, hasLineBreak: false };
}

export function createAssertion(source: string): Fragment {
  return { ...createCharacterFragment(source), canBeEmpty: true, maxLength: 0 };
}

export function createSequence(parts: Fragment[]): Fragment {
  const canBeEmpty = parts.every((part) => part.canBeEmpty);
  const sources = parts.map((part, index) => {
    const nextLiteral = parts[index + 1]?.sourceInRun;
    // Testing the next literal first skips the boundary or lookaround at most offsets.
    if (part.maxLength === 0 && part.source && nextLiteral) return `(?=${nextLiteral})${part.source}`;
    return ((parts[index - 1]?.sourceInRun || nextLiteral) && part.sourceInRun) || part.source;
  });
  return {
    source: sources.join(''),
    canBeEmpty,
    prefersEmpty: canBeEmpty && parts.some((part) => part.prefersEmpty),
    maxLength: parts.reduce((sum, part) => sum + part.maxLength, 0),
    isDeterministic: parts.every((part) => part.isDeterministic),
    hasLineBreak: parts.some((part) => part.hasLineBreak),
  };
}

export function createAlternation(branches: Fragment[]): Fragment {
  const source = branches.map((branch) => branch.source).join('|');
  return {
    source: branches.length === 1 ? source : `(?:${source})${ALTERNATION_BARRIER}`,
    canBeEmpty: branches.some((branch) => branch.canBeEmpty),
    prefersEmpty: branches.some((branch, index) =>
      index < branches.length - 1 ? branch.canBeEmpty : branch.prefersEmpty,
    ),
    maxLength: Math.max(...branches.map((branch) => branch.maxLength)),
    isDeterministic: branches.length === 1 && branches.every((branch) => branch.isDeterministic),
    hasLineBreak: branches.some((branch) => branch.hasLineBreak),
  };
}

/**
 * Emulates an atomic group with a capturing lookahead and a back-reference: JavaScript never backtracks into a
 * lookahead.
 */
export function createAtomicGroup(body: Fragment, captureName: string): Fragment {
  const source = `(?=(?<${captureName}>${body.source}))\\k<${captureName}>`;
  return { ...body, source, sourceInRun: undefined, prefersEmpty: false, hasLineBreak: false };
}

/**
 * Whether both engines repeat `body` identically. After an empty iteration Java exits the loop, while JavaScript
 * backtracks.
 */
export function isRepetitionPortable(body: Fragment, { min, max }: Quantifier): boolean {
  return max <= 1 || !body.canBeEmpty || (min <= 1 && !body.prefersEmpty);
}

export function createRepetition(body: Fragment, { min, max, isLazy }: Quantifier): Fragment {
  const quantified = `(?:${body.source}){${min},${max === Infinity ? '' : max}}${isLazy ? '?' : ''}`;
  // Unlike `?`, an alternation accepts an empty match of `body`.
  const optionalAlternation = isLazy ? `(?:|${body.source})` : `(?:${body.source}|)`;
  return {
    source: (min === 0 && max === 1 && body.canBeEmpty ? optionalAlternation : quantified) + ALTERNATION_BARRIER,
    canBeEmpty: min === 0 || body.canBeEmpty,
    prefersEmpty: body.prefersEmpty || (isLazy && (min === 0 || body.canBeEmpty)),
    maxLength:
      max < Infinity && (body.isDeterministic || (min === 0 && max === 1))
        ? body.maxLength * Math.max(max, 1)
        : Infinity,
    isDeterministic: body.isDeterministic && min === max,
    hasLineBreak: body.hasLineBreak,
  };
}
