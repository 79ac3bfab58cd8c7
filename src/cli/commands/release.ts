import type { Command } from 'commander';
import { type ReleaseOptions, release } from '../../catalog/export/index.js';
import { addQuietFlag, addStoreFlags, createProcessHooks, type QuietFlag } from '../options/common.js';
import { addSelectionFlags } from '../options/filters.js';
import { formatCount, formatIndexingProgress, StatusLine } from '../reporters/terminal.js';

async function runReleaseCommand(outputDirectory: string, flags: ReleaseOptions & QuietFlag): Promise<void> {
  const hooks = createProcessHooks();
  const status = new StatusLine(flags.quiet);
  try {
    const { feeds, added, gone } = await release(outputDirectory, {
      ...flags,
      ...hooks,
      onCatchUp: (indexedCount) => status.show(formatIndexingProgress(indexedCount)),
      onProgress: ({ written, total }) => status.show(`${formatCount(written)} of ${formatCount(total)} feeds written`),
    });
    status.end(
      `Released ${formatCount(feeds)} feeds in ${outputDirectory}: ${formatCount(added)} added, ${formatCount(gone)} gone`,
    );
  } catch (error) {
    if (!hooks.signal.aborted) throw error;
    hooks.onNotice(`stopped, so ${outputDirectory} is unchanged`);
  }
}

export function registerCommand(program: Command): void {
  const command = program
    .command('release')
    .description('write the catalog to a directory as a data set: TSV, Parquet, OPML and a data card')
    .argument('<dir>', 'the output directory; an existing release in it is replaced')
    .option('--license <id>', "the data set's license, for its card: cc-by-4.0, cc0-1.0, odbl")
    .option('--include-labels', 'also publish the folders and feed names of the lists that you imported')
    .addHelpText('after', '\nExample:\n  fountain release dataset --live --no-adult --license cc-by-4.0');
  addQuietFlag(addStoreFlags(addSelectionFlags(command))).action(runReleaseCommand);
}
