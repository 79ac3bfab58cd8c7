import type { Command } from 'commander';
import { type ServeOptions, serve } from '../../server/index.js';
import { addHttpFlags, addQuietFlag, addStoreFlags, createProcessHooks, type QuietFlag } from '../options/common.js';
import { addHostFlags, getHostOptions, type HostFlags, parsePort } from '../options/metrics.js';
import { addModelFlag, createDownloadReporter } from '../options/model.js';
import { formatCount, StatusLine } from '../reporters/terminal.js';

export type ServeFlags = HostFlags & Pick<ServeOptions, 'port' | 'lookups' | 'model'>;

/** `getHostOptions(flags)` converts the host flags to library options. */
export function addServeFlags(command: Command): Command {
  command.option('--port <port>', 'the port; 0 for any free port', parsePort, 8080);
  return addHostFlags(addModelFlag(command), 'the server').option(
    '--lookups',
    'let /api/v1/search fetch sites that are not in the catalog',
  );
}

/** The owner's token is shown only on a terminal, since other output is usually logged. */
export function formatServingLines(url: string, ownerUrl?: string): string[] {
  if (ownerUrl && process.stderr.isTTY) return [`Serving ${ownerUrl}`];
  return [`Serving ${url}/`, "`fountain urls` prints the owner's private URLs."];
}

async function runServeCommand(flags: ServeFlags & QuietFlag): Promise<void> {
  const hooks = createProcessHooks();
  const status = new StatusLine(flags.quiet);
  const onCatchUp = (indexedCount: number, total: number) => {
    const text = `Indexed ${formatCount(indexedCount)} of ${formatCount(total)} new feeds`;
    if (indexedCount < total) status.show(text);
    else status.end(text);
  };
  const { url, ownerUrl } = await serve({
    ...flags,
    ...getHostOptions(flags),
    ...hooks,
    onCatchUp,
    onDownloadProgress: createDownloadReporter(flags.quiet),
  });
  if (!hooks.signal.aborted) status.end(...formatServingLines(url, ownerUrl));
}

export function registerCommand(program: Command): void {
  const command = program
    .command('serve')
    .description('serve the web page, the JSON API and merged feeds')
    .addHelpText('after', '\nExample:\n  fountain serve --host 0.0.0.0 --allowed-host feeds.example.org');
  for (const addFlags of [addServeFlags, addStoreFlags, addHttpFlags, addQuietFlag]) addFlags(command);
  command.action(runServeCommand);
}
