// Scores a crawl of the test sites.

// The maximum of each metric. A restart resets the rate limiter, so `firehose` has no limit on the request rate.
const LIMITS = {
  all: { wrong: 0, repeated: 0, broken: 0, forbidden: 0, peakPerHost: 1 },
  web: { hurried: 0, mostPerHost: 13 }, // 12 and robots.txt
  rough: { hurried: 0, peakMib: 600, wallSeconds: 120 },
};

/** Compares `rows` with the expected feeds. `www.` and the bare host count as one site. */
export function scoreRows({ expected }, rows) {
  const getUrlKeys = (selectedRows) =>
    new Set(selectedRows.map((row) => row.rss_href.replace(/^https?:\/\/(www\.)?/, '')));
  const found = getUrlKeys(rows.filter((row) => !row.exception_class));
  const failed = getUrlKeys(rows.filter((row) => row.exception_class));
  const countHits = (group) => [...expected[group]].filter((key) => found.has(key)).length;
  return {
    declared: countHits('declared'),
    declaredOf: expected.declared.size,
    hidden: countHits('hidden'),
    hiddenOf: expected.hidden.size,
    dead: [...expected.dead].filter((key) => failed.has(key)).length,
    deadOf: expected.dead.size,
    wrong: found.size - countHits('declared') - countHits('hidden'),
    repeated: rows.length - getUrlKeys(rows).size,
  };
}

/** Returns the groups in which the tool missed an expected feed. */
export const getIncompleteGroups = (scores, { skipsHidden } = {}) =>
  ['declared', 'dead', ...(skipsHidden ? [] : ['hidden'])].filter((group) => scores[group] < scores[`${group}Of`]);

export const isComplete = (scores, tool) => getIncompleteGroups(scores, tool).length === 0;

/** Returns the metrics that exceed the scenario's limits, each with its limit. */
export function getExceededLimits(scenario, metrics) {
  const limits = Object.entries({ ...LIMITS.all, ...LIMITS[scenario] });
  return Object.fromEntries(limits.filter(([name, limit]) => metrics[name] > limit));
}
