/** Thrown during translation. `compilePattern` converts it to a result value. */
export class PatternError extends Error {}

const QUOTE_OR_ESCAPE = /\\Q(.*?)(?:\\E|$)|\\?./gsu;

/** A cursor over a pattern, with the flags that are active at `position`. */
export class Scanner {
  /** The letters of the enabled flags. */
  flags = '';
  position = 0;
  readonly #text: string;
  /** For each code unit of `#text`, its 1-based character index in the original pattern. */
  readonly #columns: number[] = [];

  constructor(source: string) {
    // Java rewrites \Q..\E as escapes before parsing, so quoting works inside a class and before a quantifier.
    let column = 1;
    this.#text = source.replace(QUOTE_OR_ESCAPE, (original: string, quoted: string | undefined) => {
      const text = quoted?.replace(/[^\P{ASCII}A-Za-z\d]/gu, '\\$&').replace(/^\d/, '\\x3$&') ?? original;
      this.#columns.push(...Array<number>(text.length).fill(column));
      column += [...original].length;
      return text;
    });
    this.#columns.push(column);
  }

  hasFlag(flag: string): boolean {
    return this.flags.includes(flag);
  }

  /** Returns whether the sticky RegExp `token` matches at `position`. */
  peek(token: RegExp): boolean {
    token.lastIndex = this.position;
    return token.test(this.#text);
  }

  /** Advances past the sticky RegExp `token` if it matches at `position`. */
  consume(token: RegExp): RegExpExecArray | null {
    token.lastIndex = this.position;
    const match = token.exec(this.#text);
    if (match) this.position = token.lastIndex;
    return match;
  }

  /** Skips the whitespace and comments that `(?x)` allows. Returns whether any were skipped. */
  skipIgnored(): boolean {
    if (!this.hasFlag('x')) return false;
    return (
      this.consume(this.hasFlag('d') ? /(?:[ \t-\r]|#[^\0\n]*)+/y : /(?:[ \t-\r]|#[^\0\n\r\x85\u2028\u2029]*)+/y) !==
      null
    );
  }

  reject(reason: string, position = this.position): never {
    throw new PatternError(`${reason}, at character ${this.#columns[position]}`);
  }
}
