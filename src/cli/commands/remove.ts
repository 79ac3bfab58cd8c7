import type { Command } from 'commander';
import { FountainError } from '../../common/errors.js';
import type { HttpFlags, QuietFlag, StoreFlags } from '../options/common.js';
import { addHttpFlags, addQuietFlag, addStoreFlags, createProcessHooks } from '../options/common.js';
import { formatCount, StatusLine } from '../reporters/terminal.js';

type Flags = StoreFlags & HttpFlags & QuietFlag;

export function registerCommand(program: Command): void {
  const command = program
    .command('remove')
    .description('stop following feeds')
    .argument('<sources...>', 'feeds, sites, or lists of them, as for `add`')
    .addHelpText('after', '\nExample:\n  fountain remove blog.example');
  addQuietFlag(addHttpFlags(addStoreFlags(command))).action(async (sources: string[], flags: Flags) => {
    const { removeFeeds } = await import('../../follow/subscriptions/add-remove.js');
    const hooks = createProcessHooks();
    const { removed, failures } = await removeFeeds(sources, { ...flags, ...hooks });
    new StatusLine(flags.quiet).end(`${formatCount(removed.length)} removed`);
    if (failures.length > 0 && !hooks.signal.aborted) {
      throw new FountainError(failures.map(({ source, reason }) => `${source}: ${reason}`).join('\n'));
    }
  });
}
