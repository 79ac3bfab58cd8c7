// Merged feeds by category; see docs/merging.md. The HTTP modules are imported lazily.
import type { FetcherOptions } from '../http/fetcher.js';
import type { AnalyseOptions, Analysis } from './analyse.js';
import { getSourceStatus, type SourceStatus } from './analysis-results.js';
import type { MergeOptions, MergeResult } from './merge.js';
import { normalizeSource, readListSources, type Source, type SourceInput } from './sources.js';

export { mergeAnalyses, writeCategories } from './analysis-results.js';
export { type MergedCategory, type MergeRules, writeCategory } from './category.js';
export type { SourceFailure } from './channel-pipeline.js';
export type { Channel, ChannelContext, Download, SourceFeed, Transform } from './channels.js';
export type { CategoryStatus } from './merge.js';
export type { MinedFeed, MinedItem } from './mined-feed.js';
export type { TitleOptions } from './title-template.js';
export type { AnalyseOptions, Analysis, MergeOptions, MergeResult, Source, SourceInput, SourceStatus };

/** Writes one feed per category. `sources` is an array, or the path or URL of a list. */
async function mergeSources(sources: string | readonly SourceInput[], options: MergeOptions): Promise<MergeResult> {
  const { mergeLists, mergeToFiles } = await import('./merge.js');
  return typeof sources === 'string'
    ? mergeLists([sources], options)
    : mergeToFiles(sources.map(normalizeSource), options);
}

/** Returns the sources of the list file or URL `list`. */
export function readSources(list: string, options: FetcherOptions & { signal?: AbortSignal } = {}): Promise<Source[]> {
  return readListSources(list, options);
}

/**
 * Downloads, mines and transforms each source. Results are in the order of `sources`; failures are returned, not
 * thrown.
 */
export async function analyseSources(
  sources: readonly SourceInput[],
  options: AnalyseOptions = {},
): Promise<Analysis[]> {
  const { analyseConcurrently } = await import('./analyse.js');
  const analyses: Analysis[] = new Array(sources.length);
  await analyseConcurrently(sources.map(normalizeSource), options, (analysis, index) => {
    analyses[index] = analysis;
  });
  return analyses;
}

export async function analyseSource(source: SourceInput, options?: AnalyseOptions): Promise<Analysis> {
  return (await analyseSources([source], options))[0] as Analysis;
}

function getSourceStatuses(analyses: readonly Analysis[]): SourceStatus[] {
  return analyses.map(getSourceStatus);
}

export { getSourceStatuses as sourceStatuses, mergeSources as merge };
