import { existsSync, statSync } from 'node:fs';
import type { Command } from 'commander';
import { type BlockOptions, block, listBlocks, unblock } from '../../catalog/index.js';
import { UsageError } from '../../common/errors.js';
import { writeText } from '../../sinks/stream.js';
import { addQuietFlag, addStoreFlags, createProcessHooks, type QuietFlag } from '../options/common.js';
import { formatCount, StatusLine, sanitizeForTerminal } from '../reporters/terminal.js';

type Flags = BlockOptions & QuietFlag & { list?: boolean };

async function printBlockList(options: Flags): Promise<void> {
  const lines = (await listBlocks(options)).map(({ kind, key, since, partOf }) =>
    [kind, key, since.slice(0, 10), ...(partOf ? [`part of ${partOf}`] : [])].map(sanitizeForTerminal).join('\t'),
  );
  if (lines.length === 0) new StatusLine(options.quiet).end('Nothing is blocked.');
  else await writeText(process.stdout, `${lines.join('\n')}\n`);
}

/** A file name such as `sites.txt` would parse as a domain, and the sites listed in the file would stay unblocked. */
function rejectFileTargets(targets: readonly string[]): void {
  const file = targets.find((target) => existsSync(target) && statSync(target).isFile());
  if (file) throw new UsageError(`${file} is a file; to block the URLs in it, run: xargs fountain block < FILE`);
}

function registerBlockCommand(program: Command): void {
  const command = program
    .command('block')
    .description('exclude sites, publishers or feeds from the catalog, or print the block list')
    .argument('[url...]', "a domain, including its subdomains, a publisher's page, or a feed")
    .option('--list', 'print the block list (the default without arguments)')
    .option('--postgres <url>', 'also delete the blocked feeds from the table rss_feeds in this database')
    .addHelpText('after', '\nExample:\n  fountain block example.com medium.com/@someone https://example.org/feed');
  addQuietFlag(addStoreFlags(command)).action(async (targets: string[], flags: Flags) => {
    const options = { ...flags, ...createProcessHooks() };
    if (flags.list && targets.length > 0) throw new UsageError(`--list takes no arguments, but got ${targets.length}`);
    rejectFileTargets(targets);
    // FOUNTAIN_POSTGRES applies to every command, so only an explicit --postgres selects this mode.
    const hasPostgresFlag = command.getOptionValueSource('postgres') === 'cli' && !flags.list;
    if (targets.length === 0 && !hasPostgresFlag) return printBlockList(options);
    const { blocks, removed, deletedRows } = await block(targets, options);
    const deletedRowsText = flags.postgres ? `, and ${formatCount(deletedRows)} from the table` : '';
    new StatusLine(flags.quiet).end(
      ...blocks.map(({ kind, key }) => `Blocked the ${kind} ${key}`),
      `${formatCount(removed)} feed(s) removed from the catalog${deletedRowsText}`,
    );
  });
}

function registerUnblockCommand(program: Command): void {
  const command = program
    .command('unblock')
    .description('remove entries from the block list')
    .argument('<url...>', 'a site, publisher or feed, as it was blocked')
    .addHelpText('after', '\nExample:\n  fountain unblock example.com');
  addQuietFlag(addStoreFlags(command)).action(async (targets: string[], flags: Flags) => {
    const { blocks, restored } = await unblock(targets, { ...flags, ...createProcessHooks() });
    new StatusLine(flags.quiet).end(
      ...blocks.map(({ kind, key }) => `Unblocked the ${kind} ${key}`),
      `${formatCount(restored)} feed(s) restored to the catalog; the next refresh fetches them`,
    );
  });
}

export function registerCommand(program: Command): void {
  registerBlockCommand(program);
  registerUnblockCommand(program);
}
