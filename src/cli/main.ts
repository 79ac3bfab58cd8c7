import { Command, CommanderError } from 'commander';
import { FountainError, UsageError } from '../common/errors.js';
import { VERSION } from '../common/package-files.js';
import * as add from './commands/add.js';
import * as alerts from './commands/alerts.js';
import * as backup from './commands/backup.js';
import * as block from './commands/block.js';
import * as crawl from './commands/crawl.js';
import * as exportCommand from './commands/export.js';
import * as find from './commands/find.js';
import * as importCommand from './commands/import.js';
import * as items from './commands/items.js';
import * as load from './commands/load.js';
import * as merge from './commands/merge.js';
import * as move from './commands/move.js';
import * as processCommand from './commands/process.js';
import * as refresh from './commands/refresh.js';
import * as release from './commands/release.js';
import * as remove from './commands/remove.js';
import * as repair from './commands/repair.js';
import * as run from './commands/run.js';
import * as search from './commands/search.js';
import * as serve from './commands/serve.js';
import * as show from './commands/show.js';
import * as stats from './commands/stats.js';
import * as urls from './commands/urls.js';
import * as why from './commands/why.js';
import * as worker from './commands/worker.js';
import { applyEnvironment } from './options/environment.js';
import { redactProcessTitle } from './process-title.js';
import { enableTimestamps, printError } from './reporters/terminal.js';
import { applyV8Flags } from './v8-flags.js';

const COMMAND_GROUPS = {
  'Find feeds:': [crawl, find, why],
  'Maintain the catalog:': [search, importCommand, refresh, block, stats],
  'Publish the catalog:': [exportCommand, release, load, serve],
  'Follow feeds:': [add, remove, show, processCommand, items, alerts, merge, repair],
  'Run a server or a cluster:': [run, urls, backup, move, worker],
};

const HELP_FOOTER = `
Examples:
  fountain find example.com
  fountain crawl feeds.tsv < links.txt
  fountain crawl --help

Any flag can also be set by an environment variable, such as FOUNTAIN_STATE_DIR for --state-dir.`;

function runsUntilStopped(command: Command): boolean {
  const { once, queue, firehose, jetstream } = command.opts();
  if (['process', 'alerts'].includes(command.name())) return !once && !queue;
  return ['run', 'serve', 'worker'].includes(command.name()) || Boolean(firehose || jetstream);
}

function createProgram(): Command {
  const program = new Command('fountain')
    .description('Finds the RSS, Atom and JSON feeds behind links, catalogs them and follows them.')
    .version(VERSION)
    .exitOverride()
    .showHelpAfterError('(add --help for the options)')
    .addHelpText('after', HELP_FOOTER)
    // Commander checks required flags during parsing, so their environment variables must be applied first.
    .hook('preSubcommand', (_, command) =>
      applyEnvironment(
        command,
        process.env,
        command.options.filter(({ mandatory }) => mandatory),
      ),
    )
    .hook('preAction', (_, command) => applyEnvironment(command, process.env))
    .hook('preAction', (_, command) => applyV8Flags(command.name(), command.opts()))
    .hook('preAction', (_, command) => {
      if (runsUntilStopped(command)) enableTimestamps();
    });
  for (const [heading, commands] of Object.entries(COMMAND_GROUPS)) {
    program.commandsGroup(heading);
    for (const { registerCommand } of commands) registerCommand(program);
  }
  return program.commandsGroup('Help:').helpCommand(true);
}

function reportError(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  // A library call rejects with AbortError after SIGINT or SIGTERM.
  if (error instanceof DOMException && error.name === 'AbortError') return 0;
  if (error instanceof FountainError) printError(error.message);
  else console.error(error);
  return error instanceof UsageError ? 2 : 1;
}

export async function main(argv: string[]): Promise<void> {
  // A closed terminal or log pipe must not terminate the process.
  process.stderr.on('error', () => {});
  redactProcessTitle(argv.slice(2));
  try {
    await createProgram().parseAsync(argv);
  } catch (error) {
    process.exitCode = reportError(error);
  }
}
