import { cleanText } from '../feed/text.js';
import { type HtmlVisitor, visitHtml } from '../polling/html-visitor.js';

const NON_RENDERED_ELEMENT =
  /^(?:script|style|template|noscript|noframes|title|desc|iframe|datalist|audio|video|canvas|rp)$/;
const HIDING_STYLE = /(?:^|[;\s])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))\b/i;
/** Elements that may occur inside a word. Any other element separates words. */
const INLINE_ELEMENT =
  /^(?:a|abbr|acronym|b|bd[io]|big|cite|code|data|del|dfn|em|font|i|ins|kbd|mark|nobr|q|ruby|s|samp|small|span|strike|strong|su[bp]|time|tt|u|var|wbr)$/;
/** Soft hyphens and zero-width spaces are invisible, and would keep a pattern from matching the word. */
const BREAK_HINTS = /[\u00ad\u200b]/g;

function isHidden(name: string, attributes: Record<string, string>): boolean {
  if (name === 'dialog' && !('open' in attributes)) return true;
  if (NON_RENDERED_ELEMENT.test(name)) return true;
  // Pages often hide their whole body until a script has run.
  return name !== 'html' && name !== 'body' && ('hidden' in attributes || HIDING_STYLE.test(attributes.style ?? ''));
}

/** Visits the rendered parts of `html`. The tags of an element that separates words are passed as spaces too. */
export function visitVisibleText(html: string, visitor: Pick<HtmlVisitor, 'text'> & Partial<HtmlVisitor>): void {
  /** Number of open elements, counted from the outermost hidden one. */
  let hiddenDepth = 0;
  visitHtml(html, {
    open(name, attributes) {
      if (hiddenDepth > 0 || isHidden(name, attributes)) return void hiddenDepth++;
      visitor.open?.(name, attributes);
      if (!INLINE_ELEMENT.test(name)) visitor.text(' ');
    },
    text(chunk) {
      if (hiddenDepth === 0) visitor.text(chunk);
    },
    close(name) {
      if (hiddenDepth > 0) return void hiddenDepth--;
      if (!INLINE_ELEMENT.test(name)) visitor.text(' ');
      visitor.close?.(name);
    },
  });
}

export function joinVisibleText(chunks: readonly string[]): string {
  return cleanText(chunks.join('').replace(BREAK_HINTS, ''));
}

/** Returns the rendered text of an HTML document or fragment, as one line. */
export function extractVisibleText(html: string): string {
  const chunks: string[] = [];
  visitVisibleText(html, { text: (chunk) => void chunks.push(chunk) });
  return joinVisibleText(chunks);
}
