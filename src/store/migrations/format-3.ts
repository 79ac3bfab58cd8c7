import { type FieldChanges, renameFields, rewriteJson } from './rewrite-json.js';
import type { Migration } from './statements.js';

const REDIRECT_STATE: FieldChanges = { route: { name: 'redirectState', fields: { redirects: 'redirectCount' } } };
const SUBFEED: FieldChanges = { isNarrow: 'isSubfeed' };
const DISCOVERY_REQUEST: FieldChanges = { ...REDIRECT_STATE, ...SUBFEED, isListed: 'isFromFeedList' };

const DISCOVERY_STATE: FieldChanges = {
  scope: { values: { folder: 'prefix' } },
  stage: {
    values: {
      'unsure-link': 'fallback-link',
      'page-again': 'page-refetch',
      'first-guesses': 'first-common-paths',
      'last-guesses': 'last-common-paths',
      narrow: 'subfeeds',
    },
  },
  isBare: 'isSchemeless',
  requests: 'requestCount',
  steps: { name: 'pending', fields: DISCOVERY_REQUEST },
  postponed: { name: 'deferred', fields: DISCOVERY_REQUEST },
  anchors: { fields: DISCOVERY_REQUEST },
  narrow: { name: 'subfeeds', fields: DISCOVERY_REQUEST },
  found: { fields: SUBFEED },
  end: 'endReason',
};

const POLL_STATE: FieldChanges = {
  validators: { fields: { reaction: { name: 'validatorBehavior', values: { stayed: 'unchanged' } } } },
};

/** For every kind of task: a top-level name has the same meaning in all kinds that have it. */
const TASK: FieldChanges = {
  ...REDIRECT_STATE,
  ...POLL_STATE,
  arrival: {
    name: 'request',
    fields: { voter: 'accountBucket', moves: 'redirectCount', advertised: { fields: SUBFEED } },
  },
  visit: { name: 'state', fields: DISCOVERY_STATE },
  isBare: 'isSchemeless',
  more: 'coalescedUrls',
  listed: 'feedUrls',
  needs: 'articleFormats',
  watches: 'ruleKeys',
};

const DISCOVERY_RESULT: FieldChanges = { isOfFolder: 'isPrefixScoped', isAside: 'isIncidental' };

/** For the records of publishers, path prefixes and links alike. */
const CRAWL_HISTORY: FieldChanges = {
  ...DISCOVERY_RESULT,
  kind: { values: { nothing: 'empty', undecided: 'inconclusive' } },
  main: { fields: DISCOVERY_RESULT },
  folders: { name: 'prefixResults', fields: DISCOVERY_RESULT },
  moreFolders: 'overflowPrefixCount',
  accounts: 'accountCount',
  sections: 'sectionCount',
  nested: 'nestedPrefixes',
  linked: 'linkedFeeds',
  requests: 'requestCount',
  probes: 'probeCount',
};

const SETTINGS = { table: 'settings', primaryKey: ['key'], column: 'value' };

/** Renames the JSON fields and values of format 2. */
export const renameJsonFields: Migration = async (tx) => {
  for (const [column, changes] of [
    [{ table: 'tasks', primaryKey: ['id'], column: 'payload' }, TASK],
    [{ table: 'visited', primaryKey: ['key'], column: 'findings' }, CRAWL_HISTORY],
    [{ table: 'followed', primaryKey: ['key'], column: 'polling' }, POLL_STATE],
    [{ table: 'alert_watches', primaryKey: ['queue', 'key'], column: 'polling' }, POLL_STATE],
    [{ table: 'followed_items', primaryKey: ['key'], column: 'newest' }, { at: 'timestamp' }],
    [{ ...SETTINGS, where: "key like 'cursor %'" }, { heardAt: 'heartbeatAt' }],
    [{ ...SETTINGS, where: "key like 'crash %'" }, { at: 'lastCrashAt' }],
  ] as const)
    await rewriteJson(tx, column, (value) => renameFields(value, changes));
};
