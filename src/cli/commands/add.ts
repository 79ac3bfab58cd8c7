import type { Command } from 'commander';
import { FountainError, UsageError } from '../../common/errors.js';
import type { HttpFlags, QuietFlag, StoreFlags } from '../options/common.js';
import { addHttpFlags, addQuietFlag, addStoreFlags, createProcessHooks } from '../options/common.js';
import { addSelectionFlags } from '../options/filters.js';
import { getCatalogSelection } from '../options/from-catalog.js';
import { formatCount, StatusLine } from '../reporters/terminal.js';

type Flags = StoreFlags & HttpFlags & QuietFlag & { category?: string; fromCatalog?: boolean };

export function registerCommand(program: Command): void {
  const command = program
    .command('add')
    .description('follow feeds')
    .argument('[sources...]', 'feeds, sites, or lists of them (OPML, JSON, CSV or text) (env: FEED_URLS)')
    .option('--category <name>', 'put these feeds in this category (default: their OPML folder, else unknown)')
    .option('--from-catalog', "follow the catalog's feeds that match the filters below")
    .addHelpText('after', '\nExample:\n  fountain add blog.example subscriptions.opml');
  addQuietFlag(addHttpFlags(addStoreFlags(addSelectionFlags(command)))).action(
    async (sourceArguments: string[], flags: Flags) => {
      const fromCatalog = getCatalogSelection(command);
      const { splitFeedUrls } = await import('../../follow/subscriptions/resolve-sources.js');
      const sources =
        sourceArguments.length > 0 || flags.fromCatalog ? sourceArguments : splitFeedUrls(process.env.FEED_URLS);
      if (sources.length === 0 && !flags.fromCatalog) {
        throw new UsageError(
          'missing argument "sources": pass a feed, a site or a list of them, or use --from-catalog',
        );
      }
      const { addFeeds } = await import('../../follow/subscriptions/add-remove.js');
      const options = { ...flags, ...createProcessHooks(), fromCatalog };
      const { added, knownCount, failures } = await addFeeds(sources, options);
      new StatusLine(flags.quiet).end(
        `${formatCount(added.length)} added, ${formatCount(knownCount)} followed already`,
      );
      if (failures.length > 0 && !options.signal.aborted) {
        throw new FountainError(failures.map(({ source, reason }) => `not added: ${source}: ${reason}`).join('\n'));
      }
    },
  );
}
