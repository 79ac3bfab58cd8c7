import { type Command, InvalidArgumentError, Option } from 'commander';
import { FEED_KINDS, FEED_ORDERS, FEED_STATES, FREQUENCIES } from '../../search/filter.js';
import { collectValues, parsePositiveInteger } from './common.js';

/** `--state DIR` is a likely mistake for `--state-dir DIR`. */
function collectStates(text: string, previous?: string[]): string[] {
  const isState = (value: string) => FEED_STATES.some((state) => state === value.trim().toLowerCase());
  if (text.split(',').every(isState)) return collectValues(text, previous);
  throw new InvalidArgumentError(`Expected ${FEED_STATES.join(', ')}. The state directory is set by --state-dir.`);
}

/** The parsed flags have the property names of `FeedFilter`, so they can be passed as one. */
export function addFilterFlags(command: Command): Command {
  return command
    .option('--live', 'only feeds whose last fetch parsed and had an entry')
    .option('--state <states>', `only feeds in one of these states: ${FEED_STATES}`, collectStates)
    .option('--active-within <period>', 'only feeds with an article this recent: 36h, 10d, 6w, 3mo, 1y')
    .option('--added-since <when>', 'only feeds new to the catalog since then: 7d, 2026-03-01')
    .option('--language <codes>', 'only feeds in one of these languages, in any region: de,pt', collectValues)
    .option('--kind <kinds>', `only feeds of one of these kinds: ${FEED_KINDS}`, collectValues)
    .option('--tag <tags>', 'only feeds with one of these tags, in any letter case', collectValues)
    .option('--frequency <rates>', `only feeds that post about this often: ${FREQUENCIES}`, collectValues)
    .option(
      '--search <words>',
      'only feeds with all these words; accepts "a phrase", -word, OR, astro* and URLs',
      (words: string, previous?: string) => (previous ? `${previous} ${words}` : words),
    )
    .option('--no-adult', 'exclude adult feeds');
}

/** Adds the filter flags and the remaining properties of `CatalogFilter`. */
export function addSelectionFlags(command: Command): Command {
  const sortOption = new Option('--sort <order>', 'the order (default: best with --search or --like, else popular)');
  return addFilterFlags(command)
    .option(
      '--like <feed|opml>',
      'only feeds similar to this feed or site, or to those in this OPML file',
      collectValues,
    )
    .option('--related', 'add feeds that are close in meaning to --search, or match most of its words')
    .option('--sample <n>', 'only a uniform random sample of this many matches', parsePositiveInteger)
    .option('--seed <seed>', 'the same seed gives the same --sample (default: 0)')
    .addOption(sortOption.choices(FEED_ORDERS))
    .option('--limit <n>', 'the maximum feed count', parsePositiveInteger);
}
