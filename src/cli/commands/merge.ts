import { type Command, InvalidArgumentError } from 'commander';
import { FountainError, UsageError } from '../../common/errors.js';
import type { OutputFormat } from '../../feed/generate/generate-feed.js';
import type { MergeOptions, MergeResult, SourceStatus, TitleOptions } from '../../merge/index.js';
import {
  addHttpFlags,
  addQuietFlag,
  createProcessHooks,
  type HttpFlags,
  parsePositiveInteger,
  type QuietFlag,
} from '../options/common.js';
import { formatCount, StatusLine } from '../reporters/terminal.js';

type TitleFlags = {
  titleTemplate?: string;
  titleSymbol?: Record<string, string>;
  titleSeparator?: string;
  titleLength?: number;
  titleEnding?: string;
};
type Flags = {
  out: string;
  format?: OutputFormat[];
  modules?: string;
  maxItems?: number;
  json?: boolean;
} & TitleFlags &
  HttpFlags &
  QuietFlag;

function collectFormats(text: string, formats: string[] = []): string[] {
  return [...formats, ...text.toLowerCase().split(/\s*,\s*/)];
}

function collectSymbol(text: string, symbols: Record<string, string> = {}): Record<string, string> {
  const [, name, symbol] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError('Expected NAME=SYMBOL, such as web=*.');
  return { ...symbols, [name]: symbol ?? '' };
}

function getTitleOptions(flags: TitleFlags): TitleOptions | undefined {
  const { titleTemplate: template, titleSymbol: symbols, titleSeparator: separator } = flags;
  const details: Omit<TitleOptions, 'template'> = {
    symbols,
    separator,
    maxLength: flags.titleLength,
    ending: flags.titleEnding,
  };
  if (template) return { template, ...details };
  if (Object.values(details).every((value) => value === undefined)) return undefined;
  throw new UsageError(
    "--title-symbol, --title-separator, --title-length and --title-ending need --title-template, such as '{{title_item}}'",
  );
}

function formatMergeSummary({ sources, categories }: MergeResult): string {
  const failedCount = sources.filter(({ failure }) => failure).length;
  const totalItemCount = categories.reduce((sum, { itemCount }) => sum + itemCount, 0);
  const fileCount = categories.flatMap((category) => category.files).length;
  const merged = `${formatCount(sources.length - failedCount)} of ${formatCount(sources.length)} source(s) merged`;
  return `${merged}: ${formatCount(totalItemCount)} item(s) in ${formatCount(fileCount)} file(s)`;
}

async function runMergeCommand(lists: string[], flags: Flags): Promise<void> {
  const { mergeLists } = await import('../../merge/merge.js');
  const { signal, onNotice } = createProcessHooks();
  const status = new StatusLine(flags.quiet);
  let completedCount = 0;
  const onStatus = ({ position, name, host, failure }: SourceStatus, sourceCount: number) => {
    if (failure) onNotice(`source ${position}, ${name}${host && ` (${host})`}: ${failure.cause}: ${failure.reason}`);
    status.show(`${formatCount(++completedCount)} of ${formatCount(sourceCount)} sources`);
  };
  const options: MergeOptions = {
    ...flags,
    formats: flags.format,
    titles: getTitleOptions(flags),
    signal,
    onNotice,
    onStatus,
  };
  const result = await mergeLists(lists, options);
  if (result.sources.length === 0) onNotice('the list contains no sources');
  for (const { name, files, itemCount, isCut } of result.categories) {
    if (isCut) status.end(`${name}: kept the newest ${formatCount(itemCount)} items (see --max-items)`);
    if (files.length === 0)
      onNotice(`${name}: not written, as ${signal.aborted ? 'the run was stopped' : 'all of its sources failed'}`);
  }
  if (flags.json)
    await (await import('../../sinks/stream.js')).writeText(process.stdout, `${JSON.stringify(result)}\n`);
  status.end(formatMergeSummary(result));
  const haveAllFailed = result.sources.length > 0 && result.sources.every(({ failure }) => failure);
  if (haveAllFailed && !signal.aborted) throw new FountainError('every source failed, so no file was written');
}

export function registerCommand(program: Command): void {
  const command = program
    .command('merge')
    .description('merge sources into one feed per category')
    .argument('<sources...>', 'lists of feeds and pages (OPML, JSON, CSV or text), or their URLs')
    .requiredOption('--out <dir>', 'the output directory')
    .option('--format <names>', 'rss, atom or json; comma-separated for several (default: rss)', collectFormats)
    .option('--max-items <n>', 'the maximum item count per category (default: 5000)', parsePositiveInteger)
    .option('--modules <dir>', 'load custom channel modules from this directory')
    .option('--title-template <text>', "rewrite titles, as in '{{cmd_name__upcase}} {{separator}} {{title_item}}'")
    .option(
      '--title-symbol <name=text>',
      'the value of {{sym}} for web, video, custom or your own kind; repeatable',
      collectSymbol,
    )
    .option('--title-separator <text>', 'the value of {{separator}} (default: "|")')
    .option('--title-length <n>', 'the maximum length of a rewritten title (default: 100)', parsePositiveInteger)
    .option('--title-ending <text>', 'the suffix of a truncated title (default: "...")')
    .option('--json', 'print the status of each source and category')
    .addHelpText('after', '\nExample:\n  fountain merge subscriptions.opml --out feeds --format rss,json');
  addQuietFlag(addHttpFlags(command)).action(runMergeCommand);
}
