import { readDataFile } from '../../common/package-files.js';
import { htmlToText } from '../../feed/text.js';
import { resolveHref } from '../../url/resolve.js';
import type { HtmlPage } from './html-scanner.js';
import type { PageScan } from './scan-page.js';

const MAX_REDIRECT_PAGE_BYTES = 16 * 1024;
/** A shortener's interstitial page may be a complete web application. */
const MAX_INTERSTITIAL_BYTES = 512 * 1024;
const MAX_REDIRECT_TEXT_LENGTH = 400;
const SCRIPT_OR_STYLE = /<(script|style)\b.*?(?:<\/\1>?|$)/gis;
const LOCATION_ASSIGNMENT =
  /(?<!(?:var|let|const) )\blocation(?:(?:\.href)?\s*=|\.(?:replace|assign)\()\s*["']([^"'\s]+)["']\s*(?:[;<})\n]|$)/;
const CONDITION = /\b(?:if|switch|onclick|click|submit)\b/;
const FRAME = /<frame\s[^<>]{0,500}?\bsrc=["']?([^"'\s<>]+)/gi;
const INTERSTITIALS = readDataFile<{ interstitials: string[] }>('links').interstitials.map(
  (source) => new RegExp(source),
);

function findScriptTarget(markup: string): string | undefined {
  for (const [script] of markup.matchAll(SCRIPT_OR_STYLE)) {
    const match = LOCATION_ASSIGNMENT.exec(script);
    if (match && !CONDITION.test(script.slice(0, match.index))) return match[1];
  }
  return undefined;
}

/** Registrars forward a domain by showing the real site in one frame. */
function findFrameTarget(markup: string): string | undefined {
  const frames = [...markup.matchAll(FRAME)];
  return frames.length === 1 ? frames[0]?.[1] : undefined;
}

function findInterstitialTarget(markup: string): string | undefined {
  return [...INTERSTITIALS, LOCATION_ASSIGNMENT].map((pattern) => pattern.exec(markup)?.[1]).find(Boolean);
}

/** Returns the target of a page that only redirects, by meta refresh, script or frame. */
export function findClientRedirect(page: HtmlPage, scan: PageScan, isShortener: boolean): URL | undefined {
  if (!isShortener && page.length > MAX_REDIRECT_PAGE_BYTES) return undefined;
  const markup = page.getMarkup(0, MAX_INTERSTITIAL_BYTES);
  const rawTarget = isShortener
    ? findInterstitialTarget(markup)
    : (findScriptTarget(markup) ?? findFrameTarget(markup));
  const target = scan.refreshUrl ?? resolveHref(rawTarget?.replaceAll('\\/', '/').replaceAll('&amp;', '&'), scan.base);
  if (!target || isShortener) return target;
  return htmlToText(markup.replace(SCRIPT_OR_STYLE, '')).length <= MAX_REDIRECT_TEXT_LENGTH ? target : undefined;
}
