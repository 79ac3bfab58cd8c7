import { readDataFile } from '../../common/package-files.js';
import { getDirectorySegments, isSectionName } from '../site-sections.js';
import type { SiteLayout } from './state.js';

type PathListName = 'root' | 'beside' | 'rarer' | 'account';

const PATHS = readDataFile<Record<PathListName, string[]> & { generators: Record<string, string[]> }>('feed-paths');
/** How many paths of a list are tried before the next list gets its turn. */
const PRIORITY_PATH_COUNT = { root: 4, beside: 3 };
const MAX_MISPLACED_FEED_COUNT = 2;

export type CommonPathOptions = SiteLayout & {
  page: URL;
  homePath: string;
  generator?: string;
  /** The URLs of advertised feeds that failed. */
  failedUrls: readonly string[];
  isSectionOnly: boolean;
  /** Other path prefixes of the site need part of the budget, so unlikely paths are omitted. */
  hasReducedBudget: boolean;
};

const joinPaths = (directory: string | undefined, paths: readonly string[]) =>
  directory === undefined ? [] : paths.map((path) => directory + path.replace(/^\//, ''));

/** Returns the directories below the root that may have a feed, most likely first. */
function getDirectories({ page, basePath, sectionPath, hasReducedBudget }: CommonPathOptions): string[] {
  const segments = getDirectorySegments(page);
  const parents = segments.map((_, index) => `/${segments.slice(0, index + 1).join('/')}/`);
  const sections = parents.filter((_, index) => isSectionName(segments[index] as string));
  const others = hasReducedBudget && sections.length === 0 ? [] : [parents.at(-1), parents[0]];
  return [...new Set([basePath, sections[0], sectionPath, ...others])].filter((path) => path !== undefined);
}

/** A template may omit the base path from its feed's URL, or name the wrong host or directory. */
function getMisplacedFeedPaths(failedUrls: readonly string[], directory: string | undefined): string[] {
  return failedUrls.slice(0, MAX_MISPLACED_FEED_COUNT).flatMap((href) => {
    const { pathname } = new URL(href);
    const fileName = /\/[^/]+\.(?:xml|rss|atom|json)$/.exec(pathname)?.[0];
    if (!fileName) return [];
    return directory && !pathname.startsWith(directory) ? joinPaths(directory, [pathname]) : [pathname];
  });
}

function getOrderedPaths(options: CommonPathOptions): string[] {
  const { page, generator = '', basePath, hasNoHomePage, isSectionOnly, hasReducedBudget } = options;
  const parents = getDirectories(options);
  // If the host's root is not this site's, the base path takes its place.
  const root = basePath && (hasNoHomePage || isSectionOnly) ? basePath : isSectionOnly ? undefined : '/';
  const [directory, secondDirectory] = parents.filter((path) => path !== root);
  const [firstSegment] = getDirectorySegments(page);
  const probableBasePath = basePath ?? (hasNoHomePage && firstSegment ? `/${firstSegment}/` : undefined);
  const generatorPaths = Object.entries(PATHS.generators).flatMap(([word, paths]) =>
    generator.toLowerCase().includes(word) ? paths : [],
  );
  const generatorRootPaths = generatorPaths.filter((path) => path.startsWith('/'));
  const generatorSectionPaths = generatorPaths.filter((path) => !path.startsWith('/'));
  // An article in a directory shows where the posts are, so a blog elsewhere is unlikely.
  const rarer = hasReducedBudget || /^\/[^/]+\/./.test(page.pathname) ? [] : PATHS.rarer;
  const isOutsideBlog = (path: string) => page.pathname === '/' || !path.startsWith('/blog/');
  return [
    ...getMisplacedFeedPaths(options.failedUrls, parents[0]),
    ...joinPaths(probableBasePath, generatorRootPaths.slice(0, 1)),
    ...joinPaths(root, generatorRootPaths),
    ...joinPaths(directory, generatorSectionPaths),
    ...joinPaths(root, PATHS.root.slice(0, PRIORITY_PATH_COUNT.root)),
    ...joinPaths(directory, PATHS.beside.slice(0, PRIORITY_PATH_COUNT.beside)),
    ...joinPaths(secondDirectory, PATHS.beside.slice(0, 1)),
    ...joinPaths(root, PATHS.root.slice(PRIORITY_PATH_COUNT.root)),
    ...joinPaths(directory, PATHS.beside.slice(PRIORITY_PATH_COUNT.beside)),
    ...joinPaths(secondDirectory, PATHS.beside),
    ...joinPaths(root, [...rarer.filter(isOutsideBlog), ...rarer]),
  ];
}

/** Returns the common feed URLs for a page, most likely first. */
export function getCommonFeedUrls(options: CommonPathOptions): string[] {
  const { page, homePath } = options;
  if (homePath !== '/') return PATHS.account.map((suffix) => page.origin + homePath.replace(/\/$/, '') + suffix);
  const urlsByKey = new Map<string, string>();
  // Servers redirect between the variants with and without a trailing slash.
  for (const path of getOrderedPaths(options)) urlsByKey.getOrInsert(path.replace(/\/$/, ''), page.origin + path);
  return [...urlsByKey.values()];
}
