import { Command } from 'commander';
import { UsageError } from '../../common/errors.js';
import type { CatalogFilter } from '../../search/filter.js';
import { addSelectionFlags } from './filters.js';

/** Returns the selection flags of `command` if it has `--from-catalog`, and otherwise rejects them. */
export function getCatalogSelection(command: Command): CatalogFilter | undefined {
  const flags = command.opts<CatalogFilter & { fromCatalog?: boolean }>();
  if (flags.fromCatalog) return flags;
  const filterOption = addSelectionFlags(new Command()).options.find(
    (option) => command.getOptionValueSource(option.attributeName()) === 'cli',
  );
  if (filterOption) throw new UsageError(`${filterOption.long} needs --from-catalog`);
  return undefined;
}
