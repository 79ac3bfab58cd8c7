import { access, constants, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { UsageError } from '../common/errors.js';
import { assertReplaceable } from '../common/replace-file.js';
import type { OutputFormat } from '../feed/generate/generate-feed.js';
import type { SourceResponses } from '../polling/source-lookup.js';
import { createWriteError, writeOutputFile } from '../sinks/stream.js';
import { type AnalyseOptions, analyseConcurrently } from './analyse.js';
import { addAnalysis, getSourceStatus, type SourceStatus } from './analysis-results.js';
import { CategoryMerger, compileRules, type MergeRules, writeCategory } from './category.js';
import { assignFileStems, EXTENSIONS } from './output-files.js';
import { readListSources, type Source } from './sources.js';

export type MergeOptions = AnalyseOptions &
  MergeRules & {
    /** The output directory. It is created if missing. */
    out: string;
    /** Default: RSS only. */
    formats?: readonly OutputFormat[];
    /** Called when each source finishes. */
    onStatus?: (status: SourceStatus, sourceCount: number) => void;
  };

/** `files` is empty if nothing was written, because all of the category's sources failed or the run was stopped. */
export type CategoryStatus = { name: string; files: string[]; itemCount: number; isCut: boolean };
export type MergeResult = { sources: SourceStatus[]; categories: CategoryStatus[] };

type CategoryGroup = {
  status: CategoryStatus;
  members: { source: Source; index: number }[];
  merger?: CategoryMerger;
  finishedCount: number;
};

function groupSourcesByCategory(sources: readonly Source[]): Map<string, CategoryGroup> {
  const groups = new Map<string, CategoryGroup>();
  for (const [index, source] of sources.entries()) {
    const name = source.category;
    const status = { name, files: [], itemCount: 0, isCut: false };
    groups.getOrInsert(name, { status, members: [], finishedCount: 0 }).members.push({ source, index });
  }
  return groups;
}

async function ensureWritableDirectory(directory: string): Promise<void> {
  try {
    await mkdir(directory, { recursive: true });
    await access(directory, constants.W_OK);
  } catch (error) {
    throw createWriteError(directory, error);
  }
}

/** Merges the sources of `lists`, each a file or a URL. A URL that turns out to be a feed is requested only once. */
export async function mergeLists(lists: readonly string[], options: MergeOptions): Promise<MergeResult> {
  const responses: SourceResponses = new Map();
  const sources = await Promise.all(lists.map((list) => readListSources(list, options, responses)));
  return mergeToFiles(sources.flat(), options, responses);
}

export async function mergeToFiles(
  sources: readonly Source[],
  options: MergeOptions,
  responses?: SourceResponses,
): Promise<MergeResult> {
  const { out, formats = ['rss'], signal, onStatus } = options;
  if (formats.length === 0 || !formats.every((format) => Object.hasOwn(EXTENSIONS, format)))
    throw new UsageError(`invalid formats "${formats.join(',')}": expected rss, atom or json`);
  const rules = compileRules(options);
  await ensureWritableDirectory(out);
  const groups = groupSourcesByCategory(sources);
  const stems = assignFileStems(groups.keys());
  const getPath = (name: string, format: OutputFormat) => join(out, `${stems.get(name)}.${EXTENSIONS[format]}`);
  for (const name of groups.keys()) for (const format of formats) await assertReplaceable(getPath(name, format));

  async function writeCategoryFiles(merger: CategoryMerger, status: CategoryStatus): Promise<void> {
    const category = merger.finish();
    Object.assign(status, { itemCount: category.items.length, isCut: category.isCut });
    for (const format of new Set(formats)) {
      const path = getPath(status.name, format);
      await writeOutputFile(path, writeCategory(category, format));
      status.files.push(path);
    }
  }

  // Sources are ordered by category, and each category is written and released when its last source finishes, to limit
  // memory.
  const queue = [...groups.values()].flatMap((group) => group.members.map((member) => ({ ...member, group })));
  const statuses: SourceStatus[] = new Array(sources.length);
  await analyseConcurrently(
    queue.map(({ source }) => source),
    options,
    async (analysis, queueIndex) => {
      const { group, index } = queue[queueIndex] as (typeof queue)[number];
      statuses[index] = getSourceStatus(analysis, index);
      if (signal?.aborted) return;
      onStatus?.(statuses[index], sources.length);
      if (!analysis.failure) {
        group.merger ??= new CategoryMerger(group.status.name, rules);
        addAnalysis(group.merger, analysis, index);
      }
      const { merger } = group;
      if (++group.finishedCount < group.members.length || !merger) return;
      group.merger = undefined;
      await writeCategoryFiles(merger, group.status);
    },
    responses,
  );
  return { sources: statuses, categories: [...groups.values()].map(({ status }) => status) };
}
