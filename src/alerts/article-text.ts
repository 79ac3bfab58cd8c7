// Separates a page's article from its boilerplate. Readability would also drop short paragraphs, and so miss matches.
import { joinVisibleText, visitVisibleText } from './visible-text.js';

/** An element, as a range of text chunks. `proseLength` counts the text outside links. */
type Region = {
  start: number;
  end: number;
  proseLength: number;
  linkLength: number;
  linkCount: number;
  firstText?: string;
  role?: 'main' | 'article' | 'boilerplate' | 'likely-boilerplate';
  isInArticle: boolean;
  isInLink: boolean;
};

const BOILERPLATE_ELEMENT = /^(?:nav|aside|footer)$/;
const BOILERPLATE_ROLE = /^(?:navigation|complementary|contentinfo|banner|search|menu|menubar)$/;
const BOILERPLATE_WORDS =
  'most[-_ ]?(?:read|popular|viewed|shared)|popular|trending|related|recommended|recent[-_ ]?posts|read[-_ ]?(?:next|more)';
const BOILERPLATE_NAME = new RegExp(
  `(?:^|[-_ ])(?:${BOILERPLATE_WORDS}|side[-_]?bar|nav|navbar|navigation|menu|footer|breadcrumbs?)(?:$|[-_ ])`,
  'i',
);
const BOILERPLATE_HEADING = new RegExp(`^(?:${BOILERPLATE_WORDS})(?: \\w+)?:?$`, 'i');
const ARTICLE_NAME = /\b(?:entry|post|article|story)[-_]*(?:content|body|text)\b/i;
const LINK_LIST = { minLinkCount: 3, maxProseFraction: 0.2 };
/** An `<article>` with less of the page's prose is a teaser. */
const MIN_ARTICLE_FRACTION = 0.25;

function classifyElement(name: string, attributes: Record<string, string>, parent: Region): Region['role'] {
  const { role = '', id = '', class: className = '', itemprop = '' } = attributes;
  const names = `${id} ${className} ${itemprop}`;
  if (name === 'html' || name === 'body' || /footnote|sidenote/i.test(`${names} ${role}`)) return undefined;
  if (name === 'main' || role === 'main') return 'main';
  if (BOILERPLATE_ELEMENT.test(name) || BOILERPLATE_ROLE.test(role)) return 'boilerplate';
  if (name === 'article' || ARTICLE_NAME.test(names)) return 'article';
  const isPageHeader = name === 'header' && !parent.isInArticle && parent.role !== 'main';
  return isPageHeader || BOILERPLATE_NAME.test(names) ? 'likely-boilerplate' : undefined;
}

/** A list of links in an article is content, unless it has a heading such as "Most read". */
function isLinkBox({ linkCount, linkLength, proseLength, firstText = '', isInArticle }: Region): boolean {
  if (linkCount > 0 && BOILERPLATE_HEADING.test(firstText)) return true;
  const isLinkDense = proseLength <= LINK_LIST.maxProseFraction * (proseLength + linkLength);
  return !isInArticle && linkCount >= LINK_LIST.minLinkCount && isLinkDense;
}

function createRegion(start: number, isInArticle: boolean, isInLink: boolean, role?: Region['role']): Region {
  return { start, end: Infinity, proseLength: 0, linkLength: 0, linkCount: 0, role, isInArticle, isInLink };
}

/** Returns the visible text of `html` in chunks, and the elements that have a role, in the order of their ends. */
function scanRegions(html: string): { chunks: string[]; page: Region; regions: Region[] } {
  const chunks: string[] = [];
  const regions: Region[] = [];
  const page = createRegion(0, false, false);
  const openRegions = [page];
  const getCurrent = () => openRegions.at(-1) as Region;
  visitVisibleText(html, {
    open(name, attributes) {
      const parent = getCurrent();
      const role = classifyElement(name, attributes, parent);
      const isLink = name === 'a' && 'href' in attributes;
      if (isLink) parent.linkCount++;
      openRegions.push(
        createRegion(chunks.length, parent.isInArticle || role === 'article', parent.isInLink || isLink, role),
      );
    },
    text(chunk) {
      chunks.push(chunk);
      const [region, text] = [getCurrent(), chunk.trim()];
      region[region.isInLink ? 'linkLength' : 'proseLength'] += text.length;
      region.firstText ||= text;
    },
    close(name) {
      const region = openRegions.pop() as Region;
      const parent = getCurrent();
      region.end = chunks.length;
      for (const field of ['proseLength', 'linkLength', 'linkCount'] as const) parent[field] += region[field];
      parent.firstText ||= region.firstText;
      if (name !== 'p' && isLinkBox(region)) region.role ??= 'likely-boilerplate';
      if (region.role) regions.push(region);
    },
  });
  return { chunks, page, regions };
}

/** Returns the visible text of the page `html` as one line, without navigation, sidebars and footers. */
export function extractArticleText(html: string): string {
  const { chunks, page, regions } = scanRegions(html);
  const findLargest = (role: Region['role'], minLength: number) =>
    regions
      .filter((region) => region.role === role && region.proseLength > minLength)
      .sort((a, b) => b.proseLength - a.proseLength)[0];
  const main = findLargest('main', 0);
  const { start, end, proseLength } = main ?? page;
  const content = findLargest('article', MIN_ARTICLE_FRACTION * proseLength) ?? main;
  const isBoilerplate = (region: Region) => {
    if (region.role === 'main' || region.role === 'article') return false;
    // A wrapper of the content may have a name such as "has-sidebar".
    if (content && region.start <= content.start && content.end <= region.end) return false;
    return region.role === 'boilerplate' || content?.role === 'article' || region.proseLength <= proseLength / 2;
  };
  // In reverse, an element precedes its descendants, so each chunk is cleared once.
  let clearedFrom = Infinity;
  for (const region of regions.filter(isBoilerplate).reverse()) {
    if (region.start >= clearedFrom) continue;
    chunks.fill(' ', region.start, region.end);
    clearedFrom = region.start;
  }
  return joinVisibleText(chunks.slice(start, end));
}
