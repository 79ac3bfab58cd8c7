import { type Command, Option } from 'commander';
import { formatUtcMinute } from '../../common/time.js';
import type { ItemExportOptions } from '../../follow/archive/export-items.js';
import { ITEM_FORMATS, ITEM_ORDERS, type ItemPage } from '../../follow/archive/item-types.js';
import { isPipeClosed, writeText } from '../../sinks/stream.js';
import {
  addQuietFlag,
  addStoreFlags,
  allowExcludedWords,
  collectValues,
  createProcessHooks,
  parsePositiveInteger,
  type QuietFlag,
} from '../options/common.js';
import { assertPrintableFormat, formatCount, StatusLine, sanitizeForTerminal } from '../reporters/terminal.js';

const EXAMPLES = `
Example:
  fountain items '"interest rates" -mortgage' --since 7d
  fountain items --category News --format parquet > news.parquet`;

function formatItem(item: ItemPage['items'][number]): string {
  const time = formatUtcMinute(item.published ?? item.found);
  const attributes = [item.feed_title ?? new URL(item.feed).host, item.author, time].filter(Boolean).join(', ');
  const details = [item.link ?? item.enclosure, attributes, item.passage].filter(Boolean);
  return `${[item.title ?? '(no title)', ...details.map((line) => `  ${line}`)].map(sanitizeForTerminal).join('\n')}\n`;
}

/** Prints the matches, and returns the summary. */
async function printItems(options: ItemExportOptions): Promise<string> {
  if (options.format) {
    const { exportItems } = await import('../../follow/archive/export-items.js');
    return `${formatCount((await exportItems(process.stdout, options)).exported)} exported`;
  }
  const { items, next } = await (await import('../../follow/archive/search-items.js')).searchItems(options);
  await writeText(process.stdout, items.map(formatItem).join('\n'));
  if (next) return `The first ${formatCount(items.length)}; --limit shows more`;
  const hint = items.length > 0 ? '' : '; `fountain process --archive` and `fountain run` fill the archive';
  return `${formatCount(items.length)} found${hint}`;
}

async function runItemsCommand(words: string[], flags: ItemExportOptions & QuietFlag): Promise<void> {
  assertPrintableFormat(flags.format, 'items');
  const hooks = createProcessHooks();
  try {
    new StatusLine(flags.quiet).end(await printItems({ ...flags, ...hooks, search: words.join(' ').trim() }));
  } catch (error) {
    if (hooks.signal.aborted) hooks.onNotice('stopped, so the output is incomplete');
    else if (!isPipeClosed(error)) throw error;
  }
}

export function registerCommand(program: Command): void {
  const command = program
    .command('items')
    .description('search the archived items of the followed feeds')
    .argument('[words...]', 'the query, as with `fountain search`')
    .option('--since <when>', 'only items dated since then: 7d, 2026-03-01')
    .option('--until <when>', 'only items dated before then')
    .option('--category <name>', 'only feeds in this category; repeatable', collectValues)
    .option('--feed <feed>', 'only the feeds with this URL, site or name; repeatable', collectValues)
    .addOption(new Option('--sort <order>', 'the order of the items (default: newest)').choices(ITEM_ORDERS))
    .option('--limit <n>', 'at most this many (default: 20 in a list, 100 in rss, else all)', parsePositiveInteger)
    .addOption(new Option('--format <format>', 'write records instead of a readable list').choices(ITEM_FORMATS))
    .addHelpText('after', EXAMPLES);
  addQuietFlag(addStoreFlags(allowExcludedWords(command))).action(runItemsCommand);
}
