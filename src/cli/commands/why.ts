import type { Command } from 'commander';
import { formatUtcMinute } from '../../common/time.js';
import type { ExplainedFeed, Explanation } from '../../crawl/explain-link.js';
import { writeText } from '../../sinks/stream.js';
import { addStoreFlags, createProcessHooks, type StoreFlags } from '../options/common.js';
import { sanitizeForTerminal } from '../reporters/terminal.js';

const LINK_STATE_LABELS: Record<Explanation['state'], string> = {
  skipped: 'It is skipped without a request.',
  blocked: 'It is blocked; `fountain unblock` removes the block.',
  waiting: 'It is queued for the next crawl to the same output.',
  found: 'It leads to these feeds:',
  failed: 'It failed.',
  feedless: 'No feed was found.',
  unknown: 'The store has no record of it: it was never crawled, or its record has expired.',
};
const FEED_STATE_LABELS: Record<ExplainedFeed['state'], string> = {
  live: 'live',
  empty: 'has no entries',
  failed: 'failed',
  unfetched: 'not fetched',
  unlisted: 'excluded: the feed has opted out of directories',
  noindex: 'excluded: its home page has opted out with noindex',
  blocked: 'excluded: blocked',
  missing: 'not in the catalog',
};

function formatExplanation(explanation: Explanation): string[] {
  const { link, redirects, state, failure, feeds, dropped, isQuick, visitedAt, until, recommendedBy } = explanation;
  const lines = [...redirects.map((href) => `${href} redirects to`), link, LINK_STATE_LABELS[state]];
  for (const { href, title, state, reason } of feeds) {
    lines.push(
      `  ${[href, title, `(${[FEED_STATE_LABELS[state], reason].filter(Boolean).join(', ')})`].filter(Boolean).join('  ')}`,
    );
  }
  if (failure)
    lines.push(
      `${state === 'found' || state === 'feedless' ? 'The page itself failed' : 'Cause'}: ${failure.cause}, ${failure.reason}`,
    );
  if (dropped.length > 0) lines.push('Dropped:');
  for (const { href, reason, twinOf } of dropped)
    lines.push(`  ${href}  (${twinOf ? `duplicate of ${twinOf}` : reason})`);
  if (recommendedBy.length > 0) lines.push(`Recommended by ${recommendedBy.join(', ')}`);
  if (isQuick) lines.push('It was crawled with --quick; a crawl without that flag tries more URLs.');
  if (visitedAt && until)
    lines.push(
      `Visited ${formatUtcMinute(visitedAt)}. This result expires ${formatUtcMinute(until)}; \`fountain crawl --again\` recrawls it.`,
    );
  else if (until) lines.push(`The next attempt is due ${formatUtcMinute(until)}.`);
  return lines;
}

export function registerCommand(program: Command): void {
  const command = program
    .command('why')
    .description("explain a link's crawl result, from the store and without a request")
    .argument('<url>', 'a link, a domain or a feed')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  fountain why https://example.com/blog/a-post');
  addStoreFlags(command).action(async (url: string, flags: StoreFlags & { json?: boolean }) => {
    const { explainLink } = await import('../../crawl/explain-link.js');
    const explanation = await explainLink(url, { ...flags, ...createProcessHooks() });
    const text = flags.json
      ? JSON.stringify(explanation, null, 2)
      : formatExplanation(explanation).map(sanitizeForTerminal).join('\n');
    await writeText(process.stdout, `${text}\n`);
  });
}
