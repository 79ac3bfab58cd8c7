import { escapeXml } from '../text.js';

/** A feed's outline attributes. `text` defaults to the title, else the URL. Empty values are omitted. */
export type FeedAttributes = { xmlUrl: string } & Record<string, string | null | undefined>;

const getIndent = (depth: number) => '  '.repeat(depth + 2);

/** Generates OPML in chunks for streaming: `formatHeader`, any number of `formatFeed` calls, then `formatFooter`. */
export class OpmlWriter {
  #openFolders: readonly string[] = [];

  formatHeader(title: string): string {
    return `<?xml version="1.0" encoding="utf-8"?>\n<opml version="2.0">\n  <head>\n    <title>${escapeXml(title)}</title>\n  </head>\n  <body>\n`;
  }

  /** `folders` is the feed's path, outermost first. Feeds of one folder must be consecutive, or it is written twice. */
  formatFeed({ text, ...others }: FeedAttributes, folders: readonly string[] = []): string {
    const attributes = { type: 'rss', text: text || others.title || others.xmlUrl, ...others };
    // Without `category`, a folder with the name of its only feed would be parsed as a Thunderbird wrapper.
    const category = folders.at(-1) === attributes.text ? `/${folders.join('/')}` : undefined;
    let line = `${this.#switchFolders(folders)}${getIndent(folders.length)}<outline`;
    for (const [name, value] of Object.entries(category ? { ...attributes, category } : attributes)) {
      if (value) line += ` ${name}="${escapeXml(value)}"`;
    }
    return `${line}/>\n`;
  }

  formatFooter(): string {
    return `${this.#switchFolders([])}  </body>\n</opml>\n`;
  }

  #switchFolders(folders: readonly string[]): string {
    let commonDepth = 0;
    while (commonDepth < folders.length && folders[commonDepth] === this.#openFolders[commonDepth]) commonDepth++;
    let text = '';
    for (let depth = this.#openFolders.length - 1; depth >= commonDepth; depth--)
      text += `${getIndent(depth)}</outline>\n`;
    for (let depth = commonDepth; depth < folders.length; depth++)
      text += `${getIndent(depth)}<outline text="${escapeXml(folders[depth] as string)}">\n`;
    this.#openFolders = folders;
    return text;
  }
}
