import type { Command } from 'commander';
import type { RowFilters } from '../../catalog/output/output-candidates.js';
import { parsePositiveInteger } from './common.js';
import { addFilterFlags } from './filters.js';

export type RowFlags = RowFilters & { postgres?: string; errors?: string };

/** Adds the flags that select a crawl's row outputs and row filters. */
export function addRowFlags(command: Command): Command {
  command.option('--postgres <url>', 'write the rows to the table rss_feeds of this database');
  return addFilterFlags(command)
    .option('--no-platforms', 'exclude accounts on platforms such as YouTube, Bluesky and Substack')
    .option('--one-per-site', "only each publisher's feed with the shortest URL, among those that parse")
    .option('--errors <file>', 'append failed and skipped links to this file, with their causes');
}

/** These are sent in each Kafka message, so they are allowed with `--queue`. */
export const MODE_FLAGS = ['quick', 'again', 'blogrolls', 'blogrollDepth', 'fetch'];

/** Adds the flags that select a crawl's discovery mode. */
export function addModeFlags(command: Command): Command {
  return command
    .option('--quick', 'only advertised feeds and those from platform rules; try no common paths')
    .option('--again', 'recrawl sites, ignoring the crawl history')
    .option('--blogrolls', 'also crawl the feeds and sites that blogrolls and podrolls list')
    .option('--blogroll-depth <n>', 'the maximum depth of blogroll links to follow (default: 2)', parsePositiveInteger);
}
