import type { Command } from 'commander';
import { backup } from '../../store/index.js';
import { addQuietFlag, addStoreFlags, createProcessHooks, type QuietFlag, type StoreFlags } from '../options/common.js';
import { formatCount, StatusLine } from '../reporters/terminal.js';

async function runBackupCommand(file: string, flags: StoreFlags & QuietFlag): Promise<void> {
  const status = new StatusLine(flags.quiet);
  const onProgress = (fraction: number) => status.show(`Copying: ${Math.floor(fraction * 100)}%`);
  const byteCount = await backup(file, { ...flags, ...createProcessHooks(), onProgress });
  status.end(
    `Wrote ${file} (${formatCount(Math.ceil(byteCount / 2 ** 20))} MiB).`,
    'To restore it, copy it into an empty directory as fountain.db, and pass that directory as --state-dir.',
  );
}

export function registerCommand(program: Command): void {
  const command = program
    .command('backup')
    .description('copy the store to one file, even while a crawl runs')
    .argument('<file>', 'the output file; an unmodified backup is replaced, and any other file is rejected')
    .addHelpText('after', '\nExample:\n  fountain backup /backups/fountain.db');
  addQuietFlag(addStoreFlags(command)).action(runBackupCommand);
}
