import { type Handler, Parser } from 'htmlparser2';
import type { ByteStream } from '../../common/input.js';
import { readText } from '../../common/lines.js';
import { MAX_URL_LENGTH } from '../../url/validate.js';
import { hasScheme } from './domains.js';

/** Elements whose text is a URL, in sitemaps, feeds and Apple property lists. */
const URL_ELEMENTS = new Set(['loc', 'link', 'string']);

/** Reports tags without nesting them, since the parser's stack of open elements takes quadratic time. */
class FlatParser extends Parser {
  readonly #onEndTag: () => void;

  constructor(handler: Partial<Handler>, onEndTag: () => void) {
    // Otherwise `<title/>` in XML would hide the rest of the file.
    super(handler, { recognizeCDATA: true, recognizeSelfClosing: true });
    this.#onEndTag = onEndTag;
  }

  override onclosetag(start: number, end: number): void {
    super.onclosetag(start, end);
    this.#onEndTag();
  }

  protected override isVoidElement(): boolean {
    return true;
  }
}

/** Yields the links in browser bookmarks, a web page or an XML list. Icons, scripts and stylesheets are skipped. */
export async function* readLinksFromMarkup(bytes: ByteStream): AsyncIterable<string[]> {
  let links: string[] = [];
  let text: string | undefined;
  const addLink = (href = '') => hasScheme(href.trim()) && links.push(href.trim());
  const flushText = () => {
    addLink(text);
    text = undefined;
  };
  const parser = new FlatParser(
    {
      onopentag(name, { href, feedurl, rel = 'alternate' }) {
        flushText();
        if (name === 'a' || name === 'bookmark' || (name === 'link' && /\balternate\b/i.test(rel))) addLink(href);
        addLink(feedurl);
        if (URL_ELEMENTS.has(name)) text = '';
      },
      ontext(textChunk) {
        if (text !== undefined && text.length < 2 * MAX_URL_LENGTH) text += textChunk;
      },
    },
    flushText,
  );
  for await (const chunk of readText(bytes)) {
    parser.write(chunk);
    yield links;
    links = [];
  }
  parser.end();
  flushText();
  yield links;
}
