import type { Command } from 'commander';
import { addQuietFlag, createProcessHooks, type QuietFlag } from '../options/common.js';
import { formatCounts, StatusLine } from '../reporters/terminal.js';

export function registerCommand(program: Command): void {
  const command = program
    .command('load')
    .description('copy a TSV into the Postgres table rss_feeds, creating it if missing')
    .argument('<file>', 'a 17-column TSV, which may be gzipped; - for stdin')
    .requiredOption('--postgres <url>', 'the database, as a postgres:// URL')
    .addHelpText('after', '\nExample:\n  fountain load feeds.tsv.gz --postgres postgres://me@localhost/feeds');
  addQuietFlag(command).action(async (file: string, flags: { postgres: string } & QuietFlag) => {
    const { loadTsvIntoPostgres } = await import('../../sinks/postgres/load.js');
    const { signal, onNotice } = createProcessHooks();
    const onProblem = ({ line, reason }: { line?: number; reason: string }) =>
      onNotice(`${file === '-' ? 'stdin' : file}${line ? `:${line}` : ''}: ${reason}`);
    const { read, added, updated, rejected } = await loadTsvIntoPostgres(file, {
      postgres: flags.postgres,
      signal,
      onProblem,
      onNotice,
    });
    const counts = Object.entries({ read, added, updated, rejected });
    new StatusLine(flags.quiet).end(formatCounts(counts));
  });
}
