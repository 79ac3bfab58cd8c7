// Parses the structure of a Java pattern (alternations, groups, quantifiers) and emits JavaScript RegExp source.
import { getLineTerminators, translateAnchor } from './anchors.js';
import { createLiteralSet } from './case-folding.js';
import {
  MAX_NESTING,
  parseCharacterClass,
  parseCodePoint,
  parseNamedSet,
  rejectSplitNumber,
  VERTICAL_SPACE,
} from './characters.js';
import {
  createAlternation,
  createAssertion,
  createAtomicGroup,
  createCharacterFragment,
  createRepetition,
  createSequence,
  EMPTY_GROUP,
  type Fragment,
  isRepetitionPortable,
} from './fragment.js';
import { Scanner } from './scanner.js';

const MAX_REPEAT_COUNT = 100_000;
const LINE_BREAK: Fragment = {
  ...createCharacterFragment(`(?:\\r\\n|[${VERTICAL_SPACE}])`),
  maxLength: 2,
  hasLineBreak: true,
};

/** Returns RegExp source for the `u` flag. Throws `PatternError` if no RegExp matches as `source` does in Java. */
export function translatePattern(source: string): string {
  return new Translator(source).parsePattern();
}

class Translator {
  readonly #scanner: Scanner;
  /** The name, if any, of each capturing group opened so far. */
  readonly #groupNames: (string | undefined)[] = [];
  /**
   * Groups guaranteed to have matched at this position. A reference to any other fails in Java but succeeds in
   * JavaScript.
   */
  readonly #matchedGroups: { number: number; body: Fragment }[] = [];
  #atomicGroupCount = 0;
  #depth = 0;
  #isInLookbehind = false;

  constructor(source: string) {
    this.#scanner = new Scanner(source);
  }

  parsePattern(): string {
    const { source } = this.#parseAlternation();
    if (this.#scanner.peek(/\)/y)) this.#scanner.reject('unmatched )');
    return source + EMPTY_GROUP;
  }

  #parseAlternation(): Fragment {
    const matchedGroupCount = this.#matchedGroups.length;
    const branches = [this.#parseSequence()];
    while (this.#scanner.consume(/\|/y)) {
      this.#matchedGroups.length = matchedGroupCount;
      branches.push(this.#parseSequence());
      this.#matchedGroups.length = matchedGroupCount;
    }
    return createAlternation(branches);
  }

  #parseSequence(): Fragment {
    const parts: Fragment[] = [];
    for (;;) {
      this.#scanner.skipIgnored();
      if (this.#scanner.peek(/[|)]|$/y)) return createSequence(parts);
      parts.push(
        this.#parseFlags(/\(\?([a-zU]*)(?:-([a-zU]*))?\)/y) ? createAssertion('') : this.#parseQuantifiedAtom(),
      );
    }
  }

  #parseFlags(token: RegExp): boolean {
    const scanner = this.#scanner;
    const start = scanner.position;
    const [lexeme, enabledFlags = '', disabledFlags = ''] = scanner.consume(token) ?? [];
    const unknownFlag = /[^idmsuxU]/.exec(enabledFlags + disabledFlags)?.[0];
    if (unknownFlag)
      scanner.reject(`the flag ${unknownFlag} is ${unknownFlag === 'c' ? 'not supported' : 'unknown'}`, start);
    const removed = disabledFlags.replace('U', 'Uu');
    scanner.flags = [...new Set(scanner.flags + enabledFlags.replace('U', 'Uu'))]
      .filter((flag) => !removed.includes(flag))
      .join('');
    return lexeme !== undefined;
  }

  #parseQuantifiedAtom(): Fragment {
    const scanner = this.#scanner;
    const matchedGroupCount = this.#matchedGroups.length;
    const atom = this.#parseAtom();
    scanner.skipIgnored();
    const start = scanner.position;
    const bounds = this.#parseQuantifier();
    if (!bounds) return atom;
    this.#matchedGroups.length = matchedGroupCount;
    scanner.skipIgnored();
    const mode = scanner.consume(/[?+]/y)?.[0];
    const quantifier = { ...bounds, isLazy: mode === '?' };
    const isOptionalGroup = bounds.min === 0 && bounds.max === 1 && atom !== LINE_BREAK;
    const hasAtomicIterations = mode === '+' || (atom.hasLineBreak && atom.isDeterministic && !isOptionalGroup);
    const body = hasAtomicIterations ? this.#makeAtomic(atom, start) : atom;
    if (!isRepetitionPortable(body, quantifier))
      scanner.reject('this repetition of a subexpression that can be empty is not supported', start);
    return mode === '+'
      ? this.#makeAtomic(createRepetition(body, quantifier), start)
      : createRepetition(body, quantifier);
  }

  #parseQuantifier(): { min: number; max: number } | undefined {
    const start = this.#scanner.position;
    const [lexeme, minText, maxText = minText] = this.#scanner.consume(/[?*+]|\{(\d+)(?:,(\d*))?\}/y) ?? [];
    if (!lexeme) return undefined;
    if (!minText) return { min: lexeme === '+' ? 1 : 0, max: lexeme === '?' ? 1 : Infinity };
    if (Math.max(Number(minText), Number(maxText)) > MAX_REPEAT_COUNT)
      this.#scanner.reject(`the repeat count is over ${MAX_REPEAT_COUNT}`, start);
    if (maxText && Number(maxText) < Number(minText)) this.#scanner.reject('the repeat counts are out of order', start);
    return { min: Number(minText), max: maxText ? Number(maxText) : Infinity };
  }

  #parseAtom(): Fragment {
    const scanner = this.#scanner;
    if (scanner.peek(/[?*+]|\{\d+,?\d*\}/y)) scanner.reject('the quantifier has nothing to repeat');
    if (scanner.peek(/\{/y)) scanner.reject('the { starts no count such as {2,5}; write \\{ for a brace');
    if (scanner.peek(/\\b\{g/y)) scanner.reject('\\b{g} is not supported');
    if (scanner.peek(/\(/y)) return this.#parseGroup();
    if (scanner.peek(/\\[1-9k]/y)) return this.#parseBackReference();
    if (scanner.consume(/\\R/y)) return LINE_BREAK;
    if (scanner.consume(/\./y))
      return createCharacterFragment(`[^${scanner.hasFlag('s') ? '' : getLineTerminators(scanner.flags)}]`);
    const anchor = scanner.consume(/[$^]|\\[AZzbB]/y);
    if (anchor) return createAssertion(translateAnchor(anchor[0], scanner.flags));
    const set = parseCharacterClass(scanner) ?? parseNamedSet(scanner);
    if (set) return createCharacterFragment(set.source);
    const codePoint = parseCodePoint(scanner);
    const sourceInRun = createLiteralSet(codePoint, scanner.flags, true).source;
    return { ...createCharacterFragment(createLiteralSet(codePoint, scanner.flags).source), sourceInRun };
  }

  #parseGroup(): Fragment {
    const scanner = this.#scanner;
    const { position: start, flags } = scanner;
    if (++this.#depth > MAX_NESTING) scanner.reject(`groups are nested more than ${MAX_NESTING} deep`);
    const group = this.#parseGroupContent(start);
    if (!scanner.consume(/\)/y)) scanner.reject('unclosed group', start);
    this.#depth--;
    scanner.flags = flags;
    return group;
  }

  #parseGroupContent(start: number): Fragment {
    const scanner = this.#scanner;
    if (this.#parseFlags(/\(\?([a-zU]*)(?:-([a-zU]*))?:/y)) {
      const body = this.#parseAlternation();
      return { ...body, source: `(?:${body.source})` };
    }
    const [opening, kind, name] = scanner.consume(/\((?!\?)|\(\?(?:(<?[=!]|>)|<([A-Za-z][A-Za-z\d]*)>)/y) ?? [];
    if (!opening) scanner.reject('the kind or name of the group is not valid');
    if (kind) return this.#parseLookaroundOrAtomic(kind, start);
    if (name && this.#groupNames.includes(name)) scanner.reject(`there is already a group named ${name}`, start);
    const number = this.#groupNames.push(name);
    const body = this.#parseAlternation();
    this.#matchedGroups.push({ number, body });
    return { ...body, source: `(?<group${number}>${body.source})` };
  }

  #parseLookaroundOrAtomic(kind: string, start: number): Fragment {
    const matchedGroupCount = this.#matchedGroups.length;
    const wasInLookbehind = this.#isInLookbehind;
    const isLookbehind = kind.startsWith('<');
    this.#isInLookbehind ||= isLookbehind;
    const body = this.#parseAlternation();
    this.#isInLookbehind = wasInLookbehind;
    // Java does not undo these groups' captures when it backtracks.
    this.#matchedGroups.length = matchedGroupCount;
    if (isLookbehind && body.maxLength > MAX_REPEAT_COUNT)
      this.#scanner.reject('the lookbehind has no obvious maximum length', start);
    return kind === '>' ? this.#makeAtomic(body, start) : createAssertion(`(?${kind}${body.source})`);
  }

  #makeAtomic(body: Fragment, start: number): Fragment {
    // JavaScript matches a lookbehind from right to left, so it would commit to different alternatives than Java.
    if (this.#isInLookbehind)
      this.#scanner.reject('an atomic or possessive part in a lookbehind is not supported', start);
    return createAtomicGroup(body, `atomic${++this.#atomicGroupCount}`);
  }

  #parseBackReference(): Fragment {
    const scanner: Scanner = this.#scanner;
    const start = scanner.position;
    const name = scanner.consume(/\\k<(\w+)>/y)?.[1];
    const number = name ? this.#groupNames.indexOf(name) + 1 : this.#parseGroupNumber();
    const body = this.#matchedGroups.find((group) => group.number === number)?.body;
    if (!body) scanner.reject('the back-reference is not to a group that is guaranteed to have matched once', start);
    if (scanner.hasFlag('i')) scanner.reject('a back-reference that ignores case is not supported', start);
    if (this.#isInLookbehind) scanner.reject('a back-reference in a lookbehind is not supported', start);
    return { ...createCharacterFragment(`\\k<group${number}>`), canBeEmpty: body.canBeEmpty, maxLength: Infinity };
  }

  /** Consumes further digits only while a group with the resulting number exists. */
  #parseGroupNumber(): number {
    const scanner = this.#scanner;
    let digits = scanner.consume(/\\(\d+)/y)?.[1] ?? '';
    for (; digits.length > 1 && Number(digits) > this.#groupNames.length; scanner.position--)
      digits = digits.slice(0, -1);
    rejectSplitNumber(scanner);
    return Number(digits);
  }
}
