import type { Command } from 'commander';
import { getOwnerUrls, type OwnerUrlOptions } from '../../server/index.js';
import { writeText } from '../../sinks/stream.js';
import { addStoreFlags, createProcessHooks } from '../options/common.js';
import { sanitizeForTerminal } from '../reporters/terminal.js';

async function runUrlsCommand(flags: OwnerUrlOptions & { json?: boolean }): Promise<void> {
  const urls = await getOwnerUrls({ ...flags, ...createProcessHooks() });
  const lines = [
    `Page: ${urls.page}`,
    ...urls.feeds.map(({ category, url }) => `Feed of ${sanitizeForTerminal(category)}: ${url}`),
    `Token: ${urls.token}`,
  ];
  await writeText(process.stdout, `${flags.json ? JSON.stringify(urls, null, 2) : lines.join('\n')}\n`);
}

export function registerCommand(program: Command): void {
  const command = program
    .command('urls')
    .description("print the server's private URLs, with the owner's token")
    .option('--base-url <url>', 'the URL of the page (default: http://127.0.0.1:8080/)')
    .option('--rotate', 'replace the token first, which revokes all earlier URLs')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  fountain urls --base-url https://example.org/feeds/');
  addStoreFlags(command).action(runUrlsCommand);
}
