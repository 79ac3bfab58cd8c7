import { VERSION } from '../../common/package-files.js';
import { COLUMNS } from '../../feed/model.js';
import { MAX_SAMPLED_ENTRIES } from '../../feed/row.js';
import { type CatalogFilter, formatFilterFlags, pickFilter } from '../../search/filter.js';
import type { FeedRecord } from '../../store/catalog/records.js';
import { ALL_FIELDS, FIELDS, type FieldType } from './fields.js';

const MAX_LISTED_LANGUAGES = 20;
const TYPE_NAMES: Record<FieldType, string> = {
  text: 'text',
  integer: 'integer',
  count: 'integer',
  number: 'number',
  boolean: 'boolean',
  timestamp: 'timestamp, UTC',
  list: 'list of text',
  headlines: 'list of records',
};

/** Feed counts for the data card. */
export class ReleaseStats {
  readonly states = new Map<string, number>();
  readonly kinds = new Map<string, number>();
  readonly languages = new Map<string, number>();
  feeds = 0;
  adultCount = 0;

  add(feeds: readonly FeedRecord[]): void {
    const increment = (counts: Map<string, number>, key: string) => counts.set(key, (counts.get(key) ?? 0) + 1);
    for (const { state, kind, language_code, is_adult } of feeds) {
      increment(this.states, state);
      increment(this.kinds, kind);
      increment(this.languages, language_code ?? 'unknown');
      if (is_adult) this.adultCount += 1;
    }
    this.feeds += feeds.length;
  }
}

export type DataCardInput = {
  stats: ReleaseStats;
  date: Date;
  options: CatalogFilter & { license?: string; includeLabels?: boolean };
  /** Undefined for the first release. */
  changes?: { added: number; gone: number };
};

const formatCount = (count: number) => count.toLocaleString('en');

function formatTopCounts(counts: ReadonlyMap<string, number>, limit = Infinity): string {
  const topCounts = [...counts].sort(([a, m], [b, n]) => n - m || (a < b ? -1 : 1)).slice(0, limit);
  return topCounts.map(([name, count]) => `${name} ${formatCount(count)}`).join(', ') || 'none';
}

/** Without `configs`, Hugging Face's `load_dataset` would choose the data files by their most common extension. */
function renderFrontMatter(license: string | undefined): string {
  // The Hub accepts only lowercase identifiers.
  return `---
pretty_name: Web feeds
${license ? `license: "${license.toLowerCase()}"\n` : ''}configs:
- config_name: default
  data_files:
  - split: train
    path: feeds.parquet
---`;
}

export function renderDataCard({ stats, date, options, changes }: DataCardInput): string {
  const { like, related, sort, limit, sample, seed, license, includeLabels } = options;
  // The feeds in `like` may be the operator's private subscriptions, so they are not named.
  const flags = formatFilterFlags({
    ...pickFilter(options),
    like: like && 'FEEDS',
    related,
    sample,
    seed,
    sort,
    limit,
  });
  const changesText = changes
    ? `Since the previous release, ${formatCount(changes.added)} were added and ${formatCount(changes.gone)} are gone.`
    : 'This is the first release in this directory.';
  // Indented as a code block, so that a search query is not rendered as Markdown.
  const filters =
    flags.length > 0
      ? `These filters selected the feeds:\n\n${flags.map((flag) => `    ${flag}`).join('\n')}`
      : 'No filter was used.';
  return `${renderFrontMatter(license)}

# Web feeds

${formatCount(stats.feeds)} RSS, Atom and JSON feeds, as of ${date.toISOString().slice(0, 16).replace('T', ' ')} UTC. ${changesText}

${filters}

| By | Feeds |
|---|---|
| State | ${formatTopCounts(stats.states)} |
| Kind | ${formatTopCounts(stats.kinds)} |
| Language, the ${MAX_LISTED_LANGUAGES} largest | ${formatTopCounts(stats.languages, MAX_LISTED_LANGUAGES)} |
| Flagged as adult | ${formatCount(stats.adultCount)} |

## Files

| File | Contents |
|---|---|
| \`feeds.parquet\` | Every column, typed |
| \`feeds.tsv\` | The first ${COLUMNS.length} columns: UTF-8, with a header and CSV quoting. \`tags\` is JSON. |
| \`feeds.opml\` | The ${formatCount(stats.feeds - (stats.states.get('failed') ?? 0))} feeds whose last fetch did not fail, for a feed reader |
| \`added.txt\`, \`gone.txt\` | The URLs added and removed since the previous release |
| \`SHA256SUMS\` | Checksums, for \`sha256sum -c SHA256SUMS\` |

\`\`\`python
import pandas
feeds = pandas.read_parquet("feeds.parquet")

import datasets
feeds = datasets.load_dataset("path/to/this/directory", split="train")
\`\`\`

## Columns

| Column | Type | Meaning |
|---|---|---|
${ALL_FIELDS.map((field) => `| \`${field}\` | ${TYPE_NAMES[FIELDS[field][0]]} | ${FIELDS[field][1]} |`).join('\n')}

## What the measures mean

\`live\` means that the last fetch parsed and had at least one entry, however old. It does not mean that the site still
posts: for that, compare \`latest_article_published\` with \`fetched\`.

\`posts_per_week\` is an estimate from one fetch, not a count of observed posts. It is the rate between the dates of the
newest entries still in the feed, at most ${MAX_SAMPLED_ENTRIES}, and only those of the last year if there are three. It falls once
the next entry is overdue. A busy feed may hold only hours of entries, and it is null if their dates span under a minute.

## How it was gathered

Fountain ${VERSION} built this catalog from the links and feed lists that its operator gave it. For each link it finds
the feeds that the site advertises or serves at a common path, and parses each one. It obeys robots.txt. A row describes
its feed as of \`fetched\`. A feed whose state is \`unfetched\` has not been read, so it may not work.

${license ? `The compilation is licensed under \`${license}\`.` : 'The operator has stated no license.'}
Titles, descriptions and headlines are their publishers' own words, and their rights stay with them. They are exact, so a
value may begin with \`=\`, which a spreadsheet would take for a formula.

## What it leaves out

- Feeds whose publishers opted out, by \`itunes:block\`, \`podcast:block\` or \`noindex\` on their home page.
- Sites, publishers and feeds that the operator has blocked.
- The text of feeds that robots.txt disallows. Their URLs may be listed.
- URLs that contain a password or a token, and the feeds that the operator follows.
- Comment feeds that a crawl found, and other formats of a feed that is already listed.
- The bodies of articles, and who posted a link.
- Email addresses in \`author\`, \`rights\` and the other columns after \`added_at\`.
${includeLabels ? '' : "- The folders and feed names in the operator's own lists.\n"}
It is not a random sample of the web, and not every adult feed is flagged.
`;
}
