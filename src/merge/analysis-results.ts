import type { OutputFormat } from '../feed/generate/generate-feed.js';
import { getDisplayHost } from '../url/redact.js';
import type { Analysis } from './analyse.js';
import { CategoryMerger, compileRules, type MergedCategory, type MergeRules, writeCategory } from './category.js';
import type { SourceFailure } from './channel-pipeline.js';

/** Safe to log: it contains only the host of the source's URL. */
export type SourceStatus = {
  /** The source's 1-based index in the list. */
  position: number;
  name: string;
  host: string;
  category: string;
  channel: string;
  itemCount: number;
  failure?: SourceFailure;
};

export function getSourceStatus({ source, channel, items, failure }: Analysis, index: number): SourceStatus {
  const { name, url, category } = source;
  const status = { position: index + 1, name, host: getDisplayHost(url), category, channel: channel.name };
  return { ...status, itemCount: items.length, ...(failure && { failure }) };
}

export function addAnalysis(merger: CategoryMerger, { source, channel, title, items }: Analysis, rank: number): void {
  merger.addItems(items, { name: source.name, host: getDisplayHost(source.url), feedTitle: title, channel }, rank);
}

/** Returns the merged categories in order of first appearance. A category whose sources all failed is omitted. */
export function mergeAnalyses(analyses: readonly Analysis[], rules: MergeRules = {}): MergedCategory[] {
  const compiledRules = compileRules(rules);
  const mergers = new Map<string, CategoryMerger>();
  for (const [rank, analysis] of analyses.entries()) {
    if (analysis.failure) continue;
    const { category } = analysis.source;
    const merger = mergers.getOrInsertComputed(category, () => new CategoryMerger(category, compiledRules));
    addAnalysis(merger, analysis, rank);
  }
  return [...mergers.values()].map((merger) => merger.finish());
}

/** Serializes each category as a feed, keyed by category name. */
export function writeCategories(categories: readonly MergedCategory[], format?: OutputFormat): Record<string, string> {
  return Object.fromEntries(categories.map((category) => [category.name, writeCategory(category, format)]));
}
