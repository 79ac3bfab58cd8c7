import { createRequire } from 'node:module';
import { Readability } from '@mozilla/readability';
import { SECOND } from '../common/time.js';
import { runSyncWithTimeout } from '../common/timeout.js';
import { cleanText } from '../feed/text.js';
import { visitHtml } from './html-visitor.js';

type PageNode = {
  nodeType: number;
  nodeName: string;
  textContent: string;
  childNodes: PageNode[];
  appendChild(child: PageNode): void;
  setAttribute(name: string, value: string): void;
};
type PageDocument = Record<'documentElement' | 'head' | 'body', PageNode> & {
  title: string;
  createElement(name: string): PageNode;
  createTextNode(text: string): PageNode;
};

/** The minimal DOM bundled with Readability. It parses only well-formed XML, so `buildDocument` constructs the tree. */
const JSDOMParser = createRequire(import.meta.url)('@mozilla/readability/JSDOMParser.js');
// The default handler prints to stdout, which carries the items.
JSDOMParser.prototype.error = (message: string) => {
  throw new Error(message);
};

/** Readability's run time is superlinear in document depth, and it blocks the event loop. */
const EXTRACTION_TIMEOUT_MS = 5 * SECOND;
const TEXT_NODE = 3;
const MAX_ATTRIBUTE_COUNT = 50;
const BLOCK_ELEMENT =
  /^(?:address|article|blockquote|br|d[dlt]|div|figcaption|figure|h[1-6]|header|hr|li|[ou]l|p|pre|section|t[dhr])$/i;
const NON_TEXT_ELEMENT = /^(?:script|style|noscript|template|svg)$/;
const DOCUMENT_ELEMENT = /^(?:html|head|body)$/;
const METADATA_ELEMENT = /^(?:meta|link|base|title|script)$/;
/** Readability serializes and reparses the tree, which fails for other element and attribute names. */
const SAFE_NAME = /^[a-z][a-z\d-]*$/;

export function readMainText(html: string): string | undefined {
  try {
    return runSyncWithTimeout(EXTRACTION_TIMEOUT_MS, () => runReadability(html));
  } catch {
    // If Readability throws, the item is delivered without main text.
    return undefined;
  }
}

function buildDocument(html: string): PageDocument {
  const document: PageDocument = new JSDOMParser().parse('<html><head></head><body></body></html>');
  /** For each open element, the node that receives its children; undefined if they are skipped. */
  const parents: (PageNode | undefined)[] = [document.body];
  visitHtml(html, {
    open(name, attributes) {
      const parent = parents.at(-1);
      // Readability uses the JSON-LD headline to omit the duplicate heading.
      const isSkipped = NON_TEXT_ELEMENT.test(name) && attributes.type !== 'application/ld+json';
      if (!parent || isSkipped) return void parents.push(undefined);
      if (DOCUMENT_ELEMENT.test(name)) return void parents.push(parent);
      const element = document.createElement(SAFE_NAME.test(name) ? name : 'span');
      for (const key of Object.keys(attributes).slice(0, MAX_ATTRIBUTE_COUNT))
        if (SAFE_NAME.test(key)) element.setAttribute(key, attributes[key] as string);
      (METADATA_ELEMENT.test(name) ? document.head : parent).appendChild(element);
      parents.push(element);
    },
    text(text) {
      const parent = parents.at(-1);
      const last = parent?.childNodes.at(-1);
      if (last?.nodeType === TEXT_NODE) last.textContent += text;
      else parent?.appendChild(document.createTextNode(text));
    },
    close(name) {
      const element = parents.pop();
      if (name === 'title') document.title ||= element?.textContent.trim() ?? '';
    },
  });
  return document;
}

function runReadability(html: string): string | undefined {
  const text = new Readability(buildDocument(html), { serializer: (node) => serializeText(node as PageNode) }).parse()
    ?.content;
  return text?.split('\n').map(cleanText).filter(Boolean).join('\n') || undefined;
}

function serializeText(node: PageNode): string {
  if (node.nodeType === TEXT_NODE) return node.textContent.replace(/\s+/g, ' ');
  const text = node.childNodes.map(serializeText).join('');
  return BLOCK_ELEMENT.test(node.nodeName) ? `\n${text}\n` : text;
}
