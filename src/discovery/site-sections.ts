import { readDataFile } from '../common/package-files.js';

const { sections, archives } = readDataFile<Record<'sections' | 'archives', string[]>>('feed-paths');
export const SECTION_NAMES: readonly string[] = sections;
const ARCHIVE = new RegExp(`^(?:\\d+|${archives.join('|')})$`, 'i');
const SECTION = new RegExp(`^(?:[a-z]+-)?(?:${sections.join('|')})$`, 'i');

/** Whether a path segment names a section that usually has a feed, such as `blog` or `tech-news`. */
export function isSectionName(segment: string): boolean {
  return SECTION.test(segment);
}

/** Returns the path segments of the directory that `page` is in, without dates and the article's slug. */
export function getDirectorySegments(page: URL): string[] {
  const segments = page.pathname.split('/').filter(Boolean);
  const last = segments.at(-1) ?? '';
  const isSectionIndex = isSectionName(last) || (segments.length === 1 && !/[.-]/.test(last));
  const directories = isSectionIndex ? segments : segments.slice(0, -1);
  const archiveIndex = directories.findIndex((name) => ARCHIVE.test(name));
  return archiveIndex < 0 ? directories : directories.slice(0, archiveIndex);
}
