import type { Command } from 'commander';
import { type CatalogStats, catalogStats, type StatsOptions } from '../../catalog/index.js';
import { writeText } from '../../sinks/stream.js';
import { addQuietFlag, addStoreFlags, createProcessHooks, type QuietFlag } from '../options/common.js';
import { formatCount, StatusLine, sanitizeForTerminal } from '../reporters/terminal.js';

const MAX_LINES_PER_SECTION = 15;

function formatStats(stats: CatalogStats): string {
  const formatLine = ([name, count]: [string, number]) => {
    const percentage = stats.feeds > 0 ? `${((count / stats.feeds) * 100).toFixed(1)}%` : '';
    return `${`${sanitizeForTerminal(name).padEnd(28)}${formatCount(count).padStart(12)}${percentage.padStart(8)}`.trimEnd()}\n`;
  };
  const formatSection = (title: string, counts: Record<string, number>) => {
    const entries = Object.entries(counts).filter(([, count]) => count > 0);
    const otherCount = entries.splice(MAX_LINES_PER_SECTION).reduce((sum, [, count]) => sum + count, 0);
    if (otherCount > 0) entries.push(['others', otherCount]);
    return entries.length > 0
      ? `\n${title}\n${entries.map(([name, count]) => formatLine([`  ${name}`, count])).join('')}`
      : '';
  };
  const { feeds, live, active, empty, failed, unfetched } = stats;
  const totals = { Feeds: feeds, 'Live, with an article': live, 'Article within six weeks': active };
  return (
    Object.entries(totals).map(formatLine).join('') +
    formatSection('Not live', { 'no entries': empty, failed, unfetched }) +
    formatSection('Kinds', stats.kinds) +
    formatSection('Languages', stats.languages) +
    formatSection('Failures', stats.failures)
  );
}

export function registerCommand(program: Command): void {
  const command = program
    .command('stats')
    .description("count the catalog's feeds: live, active, by language and by failure")
    .option('--json', 'print JSON')
    .option('--detect', 'wait for language detection, however many feeds need it')
    .addHelpText('after', '\nExample:\n  fountain stats --json');
  addQuietFlag(addStoreFlags(command)).action(async (flags: StatsOptions & QuietFlag & { json?: boolean }) => {
    const status = new StatusLine(flags.quiet);
    const onCatchUp = (detectedCount: number) => status.show(`Detecting languages: ${formatCount(detectedCount)} done`);
    const stats = await catalogStats({ ...flags, ...createProcessHooks(), onCatchUp });
    if (stats.undetected > 0) {
      status.end(`The languages of ${formatCount(stats.undetected)} feeds are as declared; --detect checks them.`);
    } else if (process.stderr.isTTY) status.show('');
    await writeText(process.stdout, flags.json ? `${JSON.stringify(stats, null, 2)}\n` : formatStats(stats));
  });
}
