import type { Command } from 'commander';
import { moveStore } from '../../cluster/index.js';
import { addQuietFlag, addStoreFlags, createProcessHooks, type QuietFlag, type StoreFlags } from '../options/common.js';
import { formatCount, formatCounts, formatDuration, StatusLine } from '../reporters/terminal.js';

async function runMoveCommand(flags: StoreFlags & QuietFlag): Promise<void> {
  const status = new StatusLine(flags.quiet);
  const startedAt = Date.now();
  const onProgress = (table: string, rowCount: number) => status.show(`${table}: ${formatCount(rowCount)} rows`);
  const rowCountsByTable = Object.entries(await moveStore({ ...flags, ...createProcessHooks(), onProgress }));
  const counts = rowCountsByTable.filter(([, rowCount]) => rowCount > 0);
  status.end(
    `Moved and verified in ${formatDuration(Date.now() - startedAt)}: ${formatCounts(counts) || 'no rows'}`,
    'From now on, pass this --store to every command, or set FOUNTAIN_STORE. The state directory is unchanged.',
  );
}

export function registerCommand(program: Command): void {
  const command = program
    .command('move')
    .description('copy the store from --state-dir into the empty Postgres database at --store')
    .addHelpText('after', '\nExample:\n  fountain move --state-dir state --store postgres://fountain@db/fountain');
  addQuietFlag(addStoreFlags(command)).action(runMoveCommand);
}
