// Formats the metrics of several tools as Markdown.
import { getIncompleteGroups } from './score.js';

const POLITENESS_VIOLATIONS = {
  forbidden: (count) => `${count} against robots.txt`,
  hurried: (count) => `${count} too fast`,
  peakPerHost: (count) => `${count} at once`,
  mostPerHost: (count) => `${count} to one host`,
};

const formatToolName = ({ tool, version, exit }) =>
  [tool, version, exit !== 0 && `(exit: ${exit})`].filter(Boolean).join(' ');

function formatPolitenessViolations(run) {
  const faults = Object.entries(POLITENESS_VIOLATIONS).filter(([name]) => name in run.exceeded);
  return faults.map(([name, describe]) => describe(run[name])).join(', ') || 'none';
}

const SITE_COLUMNS = {
  Tool: formatToolName,
  'Feeds found': (run) => `${run.declared + run.hidden} of ${run.declaredOf + run.hiddenOf}`,
  'Wrong rows': (run) => run.wrong + run.repeated + run.broken,
  'Politeness faults': formatPolitenessViolations,
  'CPU s': (run) => run.cpuSeconds.toFixed(1),
  'Wall s': (run) => run.wallSeconds.toFixed(1),
  'Peak MiB': (run) => run.peakMib,
  'Feeds per CPU s': (run) => run.feedsPerCpuSecond.toFixed(1),
  'Feeds per s': (run) => run.feedsPerSecond.toFixed(1),
};
// Only the last of a firehose run's three processes is measured, so the cost columns are omitted.
const FIREHOSE_COLUMNS = Object.fromEntries(Object.entries(SITE_COLUMNS).slice(0, 4));
const CASE_COLUMNS = {
  Tool: formatToolName,
  'Cases right': (run) => `${run.right} of ${run.of}`,
  'Right by address alone': (run) => `${run.addressesRight} of ${run.of}`,
  'Broken rows': (run) => run.broken,
  'Cases wrong': (run) => run.failed.map(({ id }) => id).join(', ') || 'none',
};

function formatTable(columns, runs) {
  const names = Object.keys(columns);
  const rows = runs.map((run) => names.map((name) => columns[name](run)));
  return [names, names.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function formatRatio(ours, theirs) {
  const [cpu, wall] = ['feedsPerCpuSecond', 'feedsPerSecond'].map((name) => (ours[name] / theirs[name]).toFixed(2));
  return `- ${ours.tool} against ${theirs.tool}: ${cpu} times the feeds per CPU second, ${wall} times the feeds per second.`;
}

function formatRatios(runs) {
  const others = runs.filter((run) => !run.isOurs && run.exit === 0 && run.feedsPerSecond > 0);
  return runs.filter((run) => run.isOurs).flatMap((ours) => others.map((theirs) => formatRatio(ours, theirs)));
}

export function formatReport({ scenario, sites, seed, corpus }, runs) {
  if (scenario === 'cases') return formatTable(CASE_COLUMNS, runs);
  const heading = `\`${scenario}\`: ${sites} sites, seed ${seed}, ${corpus ? 'real' : 'generated'} pages and feeds.`;
  const columns = scenario === 'firehose' ? FIREHOSE_COLUMNS : SITE_COLUMNS;
  return [heading, formatTable(columns, runs), formatRatios(runs).join('\n')].filter(Boolean).join('\n\n');
}

/** Returns one line for each reason why `run` did not pass. */
export function listFailures(run, tool) {
  if (run.failed) return run.failed.map(({ id, faults }) => `${id}: ${faults.join('; ')}`);
  const incompleteGroups = getIncompleteGroups(run, tool);
  return [
    ...incompleteGroups.map((group) => `${run[group]} of ${run[`${group}Of`]} ${group} feeds have their row`),
    ...Object.entries(run.exceeded).map(([name, limit]) => `${name} is ${run[name]}; the limit is ${limit}`),
  ];
}
