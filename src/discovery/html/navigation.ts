// Reads a site's structure from a page's anchors: the base path, and the index pages of sections such as a blog.

import { resolveHref } from '../../url/resolve.js';
import { stripWww } from '../../url/variants.js';
import { getDirectorySegments, isSectionName, SECTION_NAMES } from '../site-sections.js';
import type { AnchorMarkup } from './anchors.js';

const HREF = /^<a[^<>]{0,500}?\shref\s*=\s*["']?([^"'\s<>#]{1,300})/i;
const SECTION_NAME = `(?:${SECTION_NAMES.join('|')})`;
const INDEX_SUFFIX = /(?:\/index)?\.(?:html?|php)$|\/$/i;
const SECTION_HREF = new RegExp(`(?:^|[/-])${SECTION_NAME}(?:/index)?(?:\\.html?|\\.php|/)?$|//blog\\.`, 'i');
const SECTION_LABEL = new RegExp(`>\\s*(?:(?:all|my|our|the) )?${SECTION_NAME}\\s*(?:<|$)`, 'i');
/** The logo and the main menu come first in a page. */
const MENU_ANCHOR_COUNT = 30;
/** The rest of a long page, between its header and its footer, is content. */
const HEADER_AND_FOOTER_ANCHOR_COUNT = 60;
const MAX_SECTION_ANCHOR_COUNT = 20;
const MAX_SECTION_DEPTH = 3;

const getHref = ({ markup }: AnchorMarkup) => HREF.exec(markup)?.[1];
const getSegments = ({ pathname }: URL) => pathname.replace(INDEX_SUFFIX, '').split('/').filter(Boolean);

/** Returns the topmost directory above `url` that the menu links to, unless that is the root. */
export function findBasePath(anchors: readonly AnchorMarkup[], url: URL, base: URL): string | undefined {
  const segments = getDirectorySegments(url);
  if (segments.length === 0) return undefined;
  let depth = Infinity;
  for (const anchor of anchors.slice(0, MENU_ANCHOR_COUNT)) {
    const target = resolveHref(getHref(anchor), base);
    if (!target || target.host !== url.host) continue;
    const targetSegments = getSegments(target);
    if (targetSegments.length === 0) return undefined;
    if (targetSegments.every((name, index) => name === segments[index])) depth = Math.min(depth, targetSegments.length);
  }
  return depth === Infinity ? undefined : `/${segments.slice(0, depth).join('/')}/`;
}

/** Returns `target` if it is on the page's host or a subdomain, or its equivalent there if it is on a mirror. */
function toOwnUrl(target: URL, page: URL): URL | undefined {
  const [host, pageHost] = [stripWww(target.host), stripWww(page.host)];
  if (host === pageHost) return target.pathname === '/' ? undefined : target;
  if (host.endsWith(`.${pageHost}`)) return target;
  // A copy of name.example at name.pages.example keeps the absolute links of the original.
  const isMirror = host.split('.', 1)[0] === pageHost.split('.', 1)[0] && target.pathname !== '/';
  return isMirror ? new URL(page.origin + target.pathname) : undefined;
}

function scoreSection(target: URL, hasSectionLabel: boolean, page: URL): number {
  const segments = getSegments(target);
  const name = segments.at(-1) ?? target.hostname.split('.', 1)[0] ?? '';
  if (target.search || segments.length > MAX_SECTION_DEPTH || !(hasSectionLabel || isSectionName(name))) return 0;
  const containsPage = segments.length > 0 && page.pathname.startsWith(`/${segments.join('/')}/`);
  return 1 + 4 * Number(containsPage) + 2 * Number(/^blog$/i.test(name)) + Number(hasSectionLabel);
}

/** Returns the URLs of the section index pages that `anchors` link to, most likely to have a feed first. */
export function findSectionPages(
  anchors: readonly AnchorMarkup[],
  url: URL,
  base: URL,
  { isMenuOnly }: { isMenuOnly: boolean },
): string[] {
  const scores = new Map<string, number>();
  let count = 0;
  const selectedAnchors = isMenuOnly
    ? anchors.slice(0, MENU_ANCHOR_COUNT)
    : anchors.toSpliced(HEADER_AND_FOOTER_ANCHOR_COUNT, anchors.length - 2 * HEADER_AND_FOOTER_ANCHOR_COUNT);
  for (const anchor of selectedAnchors) {
    const href = getHref(anchor);
    const hasSectionLabel = SECTION_LABEL.test(anchor.markup);
    if (!href || !(hasSectionLabel || SECTION_HREF.test(href))) continue;
    if (++count > MAX_SECTION_ANCHOR_COUNT) break;
    const resolvedUrl = resolveHref(href, base);
    const target = resolvedUrl && toOwnUrl(resolvedUrl, url);
    const score = target && target.href !== url.href ? scoreSection(target, hasSectionLabel, url) : 0;
    if (target && score > (scores.get(target.href) ?? 0)) scores.set(target.href, score);
  }
  return [...scores].sort(([, a], [, b]) => b - a).map(([href]) => href);
}
