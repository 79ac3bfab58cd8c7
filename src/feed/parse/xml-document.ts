import { decodeEntities } from '../text.js';
import { BadFeedError, checkLimit, ExpansionBudget, MAX_FIELD_LENGTH, MAX_INHERITED_LENGTH } from './limits.js';
import { getCanonicalPrefix, getElementKey, type Scope } from './namespaces.js';
import { BANG, GREATER_THAN, isLetter, matchesName, readTag, SLASH, type Tag } from './tag-tokenizer.js';

/** An element whose content, from `tag.end` to `end`, is decoded on demand. */
export type Element = { key: string; tag: Tag; scope: Scope; end: number; hasMarkup: boolean };

const MAX_PREFIXES = 64;
const MAX_CACHED_KEY_COUNT = 256;
/** Searches for missing closing tags may rescan at most this multiple of the document's length. */
const MAX_RESCAN_FACTOR = 8;

const ANY_TAG = /<\/?([a-zA-Z_][\w:.-]{0,99})(?:[\s/][^<>]*)?>/y;
const CONTAINER_ELEMENT = /^(?:(?:atom|a10|rss):)?(?:item|entry|channel|feed|rss)$/;
const END_TAG_OPTIONAL = /^(?:br|hr|img|p|li|dd|dt|td|th|tr|input|meta|link|source|option|col|wbr)$/;
const FIELD_ELEMENT =
  /:|^(?:title|link|description|guid|id|pubdate|published|updated|author|category|enclosure|content|summary|language|lastbuilddate|comments|image|ttl|generator|copyright|subtitle)$/;
const CDATA_OR_COMMENT = /<!\[CDATA\[(.*?)(?:\]\]>|$)|<!--.*?(?:-->|$)|([^<]+|<)/gs;

/** A lenient XML scanner that finds elements without decoding their content. */
export class XmlDocument {
  /** One character per byte: markup is ASCII, so it can be found without decoding the content. */
  private readonly latin1: string;
  private readonly missingTerminators = new Set<string>();
  private readonly keysByName = new Map<string, { prefixes: Scope['prefixes']; key: string }>();
  private rescannedBytes = 0;
  private elementCount = 0;
  /** The offset at which the next search starts. */
  position = 0;
  /** The prefix of the format's own elements, which is stripped from their keys. */
  private defaultPrefix = '';
  /** The language that the channel has declared so far. */
  language: string | undefined;
  readonly expansion = new ExpansionBudget();

  constructor(private readonly utf8: Buffer) {
    this.latin1 = utf8.toString('latin1');
  }

  setDefaultPrefix(prefix: string): void {
    this.defaultPrefix = prefix;
    this.keysByName.clear();
  }

  /** Advances past the next tag before `limit`. For a closing tag, returns its name. */
  nextTag(limit = this.latin1.length): Tag | string | undefined {
    const { latin1 } = this;
    for (
      let index = latin1.indexOf('<', this.position);
      index >= 0 && index < limit;
      index = latin1.indexOf('<', index)
    ) {
      if (isLetter(latin1.charCodeAt(index + 1))) {
        checkLimit(++this.elementCount, 'elements');
        const tag = readTag(latin1, index);
        this.position = tag.end;
        return tag;
      }
      const name = latin1.charCodeAt(index + 1) === SLASH ? this.readTagName(index) : undefined;
      if (name) {
        this.position = ANY_TAG.lastIndex;
        return name;
      }
      index = this.skipSection(index);
    }
    return undefined;
  }

  /** Creates the element that `tag` opens. `closeElement` sets its end. */
  openElement(tag: Tag, parent: Scope): Element {
    const scope = tag.attributes.length > 0 ? this.createScope(tag, parent) : parent;
    return { key: this.getKey(tag.name, scope), tag, scope, end: tag.end, hasMarkup: false };
  }

  /** Finds the end of `element` and advances to it. Returns false if the document is truncated inside it. */
  closeElement(element: Element): boolean {
    const { latin1 } = this;
    const { name, end: start, isEmpty } = element.tag;
    if (isEmpty) return true;
    let firstField = -1;
    let depth = 0;
    let sameNameDepth = 0;
    let index = latin1.indexOf('<', start);
    for (; index >= 0; index = latin1.indexOf('<', index)) {
      const isClosing = latin1.charCodeAt(index + 1) === SLASH;
      const isPlainEndTag = isClosing && latin1.charCodeAt(index + 2 + name.length) === GREATER_THAN;
      const tagName = isPlainEndTag && matchesName(latin1, index + 2, name) ? name : this.readTagName(index);
      if (!tagName) {
        index = this.skipSection(index);
        continue;
      }
      if (isClosing && tagName === name && sameNameDepth-- === 0) {
        element.end = index;
        this.position = isPlainEndTag ? index + name.length + '</>'.length : latin1.indexOf('>', index) + 1;
        return true;
      }
      element.hasMarkup = true;
      if (firstField < 0 && ((isClosing && depth === 0) || FIELD_ELEMENT.test(tagName))) firstField = index;
      if (CONTAINER_ELEMENT.test(tagName)) break;
      const next = latin1.indexOf('>', index) + 1;
      if (latin1.charCodeAt(next - 2) !== SLASH) {
        if (!isClosing && tagName === name) sameNameDepth++;
        if (!END_TAG_OPTIONAL.test(tagName)) depth += isClosing ? -1 : 1;
        checkLimit(depth, 'levels of nested elements');
      }
      index = next;
    }
    // The closing tag is missing or misspelt, so the element ends where the next field seems to start.
    const resumeIndex = firstField < 0 ? index : firstField;
    this.position = element.end = resumeIndex < 0 ? latin1.length : resumeIndex;
    this.rescannedBytes += (index < 0 ? latin1.length : index) - this.position;
    if (this.rescannedBytes > latin1.length * MAX_RESCAN_FACTOR + 1e5)
      throw new BadFeedError('too many tags are never closed');
    return resumeIndex >= 0;
  }

  getChildren(parent: Element): Element[] {
    const children: Element[] = [];
    if (!parent.hasMarkup) return children;
    const resumeIndex = this.position;
    this.position = parent.tag.end;
    for (let tag = this.nextTag(parent.end); tag; tag = this.nextTag(parent.end)) {
      if (typeof tag === 'string') continue;
      const child = this.openElement(tag, parent.scope);
      if (this.closeElement(child)) checkLimit(children.push(child), 'fields in one element');
    }
    this.position = resumeIndex;
    return children;
  }

  /** Returns the trimmed content, with CDATA and entities decoded and tags unchanged. */
  text(element: Element, maxLength = MAX_FIELD_LENGTH): string {
    const source = this.source(element, maxLength);
    if (!source.includes('<!')) return decodeEntities(source);
    const isOneSection = source.startsWith('<![CDATA[') && source.indexOf(']]>') === source.length - 3;
    if (isOneSection) return source.slice('<![CDATA['.length, -3).trim();
    return source.replace(CDATA_OR_COMMENT, (_, cdata, text) => cdata ?? decodeEntities(text ?? '')).trim();
  }

  /** Returns the raw content. Like every string from this class it is a copy, so it does not retain the document. */
  source({ tag, end }: Element, maxLength = MAX_FIELD_LENGTH): string {
    return this.utf8.toString('utf8', tag.end, Math.min(end, tag.end + maxLength)).trim();
  }

  attribute({ tag }: Element, name: string): string | undefined {
    for (const attribute of tag.attributes) {
      if (attribute.name === name) return this.getAttributeValue(attribute) || undefined;
    }
    return undefined;
  }

  private getAttributeValue({ start, end }: Tag['attributes'][number]): string {
    return decodeEntities(this.utf8.toString('utf8', start, Math.min(end, start + MAX_FIELD_LENGTH)).trim());
  }

  /** A feed repeats a few names. A cached key is neither built nor hashed again. */
  private getKey(name: string, scope: Scope): string {
    const cached = this.keysByName.get(name);
    if (cached?.prefixes === scope.prefixes) return cached.key;
    const prefixedKey = getElementKey(name, scope);
    const key = prefixedKey.startsWith(this.defaultPrefix) ? prefixedKey.slice(this.defaultPrefix.length) : prefixedKey;
    if (this.keysByName.size < MAX_CACHED_KEY_COUNT) this.keysByName.set(name, { prefixes: scope.prefixes, key });
    return key;
  }

  private createScope(tag: Tag, parent: Scope): Scope {
    let scope = parent;
    let prefixes: Map<string, string> | undefined;
    for (const attribute of tag.attributes) {
      const { name } = attribute;
      if (!name.startsWith('xml') || attribute.end - attribute.start > MAX_INHERITED_LENGTH) continue;
      const value = this.getAttributeValue(attribute);
      if (name === 'xml:base') scope = { ...scope, base: this.expansion.resolve(value, scope.base) ?? scope.base };
      else if (name === 'xml:lang') scope = { ...scope, language: value || undefined };
      else if (name.startsWith('xmlns') && (prefixes ?? parent.prefixes).size < MAX_PREFIXES) {
        const prefix = getCanonicalPrefix(value);
        const declaredPrefix = name.slice('xmlns:'.length);
        if (prefix === undefined || prefix === (prefixes ?? parent.prefixes).get(declaredPrefix)) continue;
        prefixes ??= new Map(parent.prefixes);
        prefixes.set(declaredPrefix, prefix);
      }
    }
    return prefixes ? { ...scope, prefixes } : scope;
  }

  private readTagName(index: number): string | undefined {
    if (this.latin1.charCodeAt(index + 1) === BANG) return undefined;
    ANY_TAG.lastIndex = index;
    return ANY_TAG.exec(this.latin1)?.[1]?.toLowerCase();
  }

  /**
   * Returns the offset after the CDATA section or comment at `index`. An unterminated one is skipped like a stray `<`.
   */
  private skipSection(index: number): number {
    const { latin1 } = this;
    if (latin1.charCodeAt(index + 1) !== BANG) return index + 1;
    const terminator = latin1.startsWith('<![CDATA[', index) ? ']]>' : latin1.startsWith('<!--', index) && '-->';
    if (!terminator || this.missingTerminators.has(terminator)) return index + 1;
    const end = latin1.indexOf(terminator, index + 2);
    if (end >= 0) return end + terminator.length;
    this.missingTerminators.add(terminator);
    return index + 1;
  }
}
