import { type Command, Option } from 'commander';
import { EXPORT_FORMATS } from '../../catalog/export/format-types.js';
import { type ExportOptions, exportFeeds, exportTable } from '../../catalog/export/index.js';
import { isPipeClosed } from '../../sinks/stream.js';
import { addQuietFlag, addStoreFlags, createProcessHooks, type QuietFlag } from '../options/common.js';
import { addSelectionFlags } from '../options/filters.js';
import { assertPrintableFormat, formatCount, formatIndexingProgress, StatusLine } from '../reporters/terminal.js';

async function exportToStdout(options: ExportOptions, status: StatusLine): Promise<void> {
  assertPrintableFormat(options.format, 'feeds');
  const { exported, stale } = await exportFeeds(process.stdout, options);
  status.end(`${formatCount(exported)} exported`);
  if (stale > 0) {
    options.onNotice?.(
      `omitted ${formatCount(stale)} feed(s) whose rows are stale: they were not fetched ` +
        `within ${options.activeWithin}; run \`fountain refresh\``,
    );
  }
}

async function exportToTable(url: string, options: ExportOptions, status: StatusLine): Promise<void> {
  const { exported, ...changes } = await exportTable(url, options);
  const counts = Object.entries(changes).map(([change, count]) => `${formatCount(count)} ${change}`);
  status.end(`rss_catalog holds ${formatCount(exported)} feeds: ${counts.join(', ')}`);
}

async function runExportCommand({
  postgres,
  ...flags
}: ExportOptions & QuietFlag & { postgres?: string }): Promise<void> {
  const hooks = createProcessHooks();
  const status = new StatusLine(flags.quiet);
  const onCatchUp = (indexedCount: number) => status.show(formatIndexingProgress(indexedCount));
  const options: ExportOptions = { ...flags, ...hooks, onCatchUp };
  try {
    await (postgres ? exportToTable(postgres, options, status) : exportToStdout(options, status));
  } catch (error) {
    if (hooks.signal.aborted)
      hooks.onNotice(`stopped, so ${postgres ? 'the table is unchanged' : 'the export is incomplete'}`);
    else if (postgres || !isPipeClosed(error)) throw error;
  }
}

export function registerCommand(program: Command): void {
  const command = program
    .command('export')
    .description('write the catalog, or a selection of it, to stdout or a Postgres table')
    .addOption(new Option('--format <format>', 'the output format (default: tsv)').choices(EXPORT_FORMATS))
    .option('--header', 'start a TSV with a header row')
    .addOption(
      new Option('--postgres <url>', 'synchronize the table rss_catalog in this database instead').conflicts([
        'format',
        'header',
      ]),
    )
    .addHelpText('after', '\nExample:\n  fountain export --live --language de --format opml > german.opml');
  addQuietFlag(addStoreFlags(addSelectionFlags(command))).action(runExportCommand);
}
