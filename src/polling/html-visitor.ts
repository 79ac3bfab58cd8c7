import { Parser } from 'htmlparser2';

/** Every `open` call has a matching `close`, even if the document omits the end tag. */
export type HtmlVisitor = {
  open(name: string, attributes: Record<string, string>): void;
  text(text: string): void;
  close(name: string): void;
};

/** As in browsers, deeper elements become siblings. Otherwise parse time is quadratic in the depth. */
const MAX_DEPTH = 512;
/** Their content is not markup, so they cannot nest. */
const RAW_TEXT_ELEMENT = /^(?:script|style|title|textarea|xmp|iframe|noembed|noframes)$/;

class DepthLimitedParser extends Parser {
  readonly #state: { depth: number };
  #isTooDeep = false;

  constructor(visitor: HtmlVisitor) {
    const state = { depth: 0 };
    super({
      onopentag(name, attributes) {
        state.depth++;
        visitor.open(name, attributes);
      },
      ontext: (text) => visitor.text(text),
      onclosetag(name) {
        // A start tag truncated by the end of the input is closed without having been opened.
        if (state.depth === 0) return;
        state.depth--;
        visitor.close(name);
      },
    });
    this.#state = state;
  }

  override onopentagname(start: number, end: number): void {
    this.#isTooDeep = this.#state.depth >= MAX_DEPTH;
    super.onopentagname(start, end);
  }

  override onclosetag(start: number, end: number): void {
    this.#isTooDeep = false;
    super.onclosetag(start, end);
  }

  protected override isVoidElement(name: string): boolean {
    return super.isVoidElement(name) || (this.#isTooDeep && !RAW_TEXT_ELEMENT.test(name));
  }
}

/** Visits an HTML document or fragment without building a tree. */
export function visitHtml(html: string, visitor: HtmlVisitor): void {
  if (/[<&]/.test(html)) new DepthLimitedParser(visitor).end(html);
  else visitor.text(html);
}
