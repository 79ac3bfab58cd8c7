import { readDataFile } from '../common/package-files.js';
import type { FeedKind } from '../store/catalog/tables.js';
import { getSite } from '../url/site.js';
import { stripWww } from '../url/variants.js';

/** A rule in `data/platforms.json`. In its templates, `$1` stands for a group of `match`. */
type RuleData = {
  /** A pattern for the link's host (without `www.`), path and query. The first matching rule wins. */
  match: string;
  unless?: string;
  /** The canonical URL of which the link is an alias. */
  link?: string;
  /** The account, and its feeds. */
  publisher?: string;
  feeds?: string[];
  /** The link does not prove that the feed is in use, so the feed is listed only if it parses and has items. */
  isGuess?: boolean;
  /**
   * Without `feeds`, this page is fetched (by default the link), and the groups of the first matching pattern in
   * `extract` expand `leadsTo`. With a `publisher` the result is its feed; without one, a new link.
   */
  page?: string;
  extract?: string[];
  leadsTo?: string;
  /** The publisher ID is case-sensitive. */
  keepsCase?: boolean;
  /** The target of even a temporary redirect becomes the feed's URL. */
  adoptsRedirects?: boolean;
  /** Treats the link as a shortener's. */
  isShortener?: boolean;
  /** Treats the link as any other site's. */
  isOrdinary?: boolean;
  /** Test cases: a link, the page body if one is fetched, and the expected feeds. */
  examples: { link: string; page?: string; feeds?: string[] }[];
};
type PlatformData = {
  name: string;
  /** The kind of all its feeds. */
  kind?: FeedKind;
  /** Registrable domains; `name.*` matches every public suffix. */
  sites: string[];
  /** If the rules yield no feed, the page is fetched as on any other site. Otherwise the link has no feed. */
  fallsBack?: boolean;
  /** Values of a rule's first group that are not accounts. */
  ownPages?: string[];
  rules: RuleData[];
};
type Rule = RuleData & { pattern: RegExp; exception?: RegExp; extractors: RegExp[] };
type Platform = { kind?: FeedKind; fallsBack: boolean; ownPages: Set<string>; rules: Rule[] };

/** The result of matching a link against a platform's rules. */
export type PlatformMatch =
  /** One of the platform's own pages, which has no feed. */
  | { kind: 'feedless' }
  | { kind: 'shortener' }
  /** An alias of `link`. */
  | { kind: 'alias'; link: string }
  /** The feed URL is derived from the link. */
  | {
      kind: 'derived';
      publisher: string;
      feeds: string[];
      adoptsRedirects?: boolean;
      isGuess?: boolean;
      fallsBack?: boolean;
    }
  /** The page names the feed, or, if there is no `publisher`, the link of the account that has it. */
  | { kind: 'in-page'; publisher?: string; page?: string; extract(page: string): string | undefined };

function compilePlatform({ kind, fallsBack = false, ownPages, rules }: PlatformData): Platform {
  const compileRule = (rule: RuleData): Rule => ({
    ...rule,
    pattern: new RegExp(rule.match),
    exception: rule.unless ? new RegExp(rule.unless) : undefined,
    extractors: (rule.extract ?? []).map((source) => new RegExp(source)),
  });
  return { kind, fallsBack, ownPages: new Set(ownPages), rules: rules.map(compileRule) };
}

const PLATFORMS = new Map(
  readDataFile<{ platforms: PlatformData[] }>('platforms').platforms.flatMap((data) => {
    const platform = compilePlatform(data);
    return data.sites.map((site) => [site, platform] as const);
  }),
);

function findPlatform(site: string): Platform | undefined {
  return PLATFORMS.get(site) ?? PLATFORMS.get(`${site.slice(0, site.indexOf('.'))}.*`);
}

function expandTemplate(template: string, groups: RegExpExecArray): string {
  return template.replace(/\$(\d)/g, (_, groupIndex) => groups[Number(groupIndex)] ?? '');
}

function extractFromPage(page: string, { extractors, leadsTo = '$1' }: Rule): string | undefined {
  for (const extractor of extractors) {
    const groups = extractor.exec(page);
    // The page's data is JSON, in which slashes and ampersands may be escaped.
    if (groups)
      return expandTemplate(leadsTo, groups)
        .replace(/\\+(?:\/|u002f)/gi, '/')
        .replace(/\\+u0026|&amp;/g, '&');
  }
  return undefined;
}

function applyRule(rule: Rule, groups: RegExpExecArray, { fallsBack }: Platform): PlatformMatch | undefined {
  if (rule.isOrdinary) return undefined;
  if (rule.isShortener) return { kind: 'shortener' };
  if (rule.link) return { kind: 'alias', link: expandTemplate(rule.link, groups) };
  const name = rule.publisher && expandTemplate(rule.publisher, groups);
  const publisher = rule.keepsCase ? name : name?.toLowerCase();
  if (publisher && rule.feeds) {
    const feeds = rule.feeds.map((feed) => expandTemplate(feed, groups));
    return {
      kind: 'derived',
      publisher,
      feeds,
      adoptsRedirects: rule.adoptsRedirects,
      isGuess: rule.isGuess,
      fallsBack,
    };
  }
  return {
    kind: 'in-page',
    publisher,
    page: rule.page && expandTemplate(rule.page, groups),
    extract: (page) => extractFromPage(page, rule),
  };
}

/** Returns undefined for a link that is on no platform. */
export function matchPlatform(url: URL, site: string): PlatformMatch | undefined {
  const platform = findPlatform(site);
  if (!platform) return undefined;
  const matchText = stripWww(url.hostname) + url.pathname.replace(/^\/%40/, '/@') + url.search;
  for (const rule of platform.rules) {
    const groups = rule.pattern.exec(matchText);
    if (!groups || rule.exception?.test(matchText)) continue;
    if (platform.ownPages.has(groups[1]?.toLowerCase() ?? '')) break;
    return applyRule(rule, groups, platform);
  }
  return platform.fallsBack ? undefined : { kind: 'feedless' };
}

export function getPlatformKind(href: string): FeedKind | undefined {
  const hostname = /^https?:\/\/([^/:?]+)/.exec(href)?.[1];
  return hostname ? findPlatform(getSite(hostname))?.kind : undefined;
}

/** Whether a feed belongs to an account on a listed platform or a Mastodon-like host. */
export function isPlatformFeed(href: string): boolean {
  const url = new URL(href);
  return matchPlatform(url, getSite(url.hostname)) !== undefined || /^\/@\w+\.rss$/.test(url.pathname);
}
