import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { FountainError, getErrorMessage } from '../../common/errors.js';
import { SECOND } from '../../common/time.js';
import { decodeText } from '../../feed/decode.js';
import { parseOpml } from '../../feed/opml/opml-parser.js';
import { parseDate } from '../../feed/parse/dates.js';
import { readSetting, writeSetting } from '../../store/queue/settings.js';
import { type Store, type StoreOptions, withStore } from '../../store/store.js';
import { parseUserUrl } from '../../url/user-input.js';
import { createListSources } from './resolve-sources.js';
import { type Subscription, saveInactiveFeeds, subscribeFeeds } from './subscriptions.js';

const RSS_BRIDGE_FILES = { feeds: '.rss-grabber-feedstore.xml', state: '.rss-grabber.json' };
const IMPORTED_SETTING = 'rss bridge taken over';

/** Opens the store for the duration of `callback`, after importing RSS Bridge's state if that has not been done yet. */
export function withFollowStore<Value>(
  options: StoreOptions,
  callback: (store: Store) => Promise<Value>,
): Promise<Value> {
  // The directory that RSS Bridge itself uses.
  const directory = options.stateDir || process.env.STATE_DIR || homedir();
  const mustExist =
    options.mustExist && !Object.values(RSS_BRIDGE_FILES).some((name) => existsSync(join(directory, name)));
  return withStore({ ...options, mustExist }, async (store) => {
    await importRssBridgeState(store, directory, options);
    return callback(store);
  });
}

async function importRssBridgeState(store: Store, directory: string, { onNotice }: StoreOptions): Promise<void> {
  if (await store.execute((db) => readSetting(db, IMPORTED_SETTING))) return;
  const [feedsFile, stateFile] = [join(directory, RSS_BRIDGE_FILES.feeds), join(directory, RSS_BRIDGE_FILES.state)];
  const [list, state] = await Promise.all([readFileIfExists(feedsFile), readFileIfExists(stateFile)]);
  if (!list && !state) return;
  const lastCheckTimes = state ? parseLastCheckTimes(state, stateFile) : new Map<string, number>();
  const feeds = list ? parseFeedStore(list, feedsFile, onNotice) : [];
  await store.transaction(async (tx) => {
    const subscriptions = feeds.map((feed) => ({ ...feed, deliveredUntil: lastCheckTimes.get(feed.url) }));
    await subscribeFeeds(tx, subscriptions, 'added');
    // The other feeds were arguments of RSS Bridge's `process`, and may be passed to Fountain's too.
    await saveInactiveFeeds(
      tx,
      [...lastCheckTimes].map(([url, deliveredUntil]) => ({ url, deliveredUntil })),
    );
    await writeSetting(tx, IMPORTED_SETTING, true);
  });
  onNotice?.(
    `imported ${feeds.length} feed(s) and ${lastCheckTimes.size} last check time(s) from RSS Bridge's files in ${directory}`,
  );
}

function parseFeedStore(bytes: Buffer, file: string, onNotice: StoreOptions['onNotice']): Subscription[] {
  try {
    return createListSources(parseOpml(bytes), file, onNotice).flatMap(({ feeds }) => feeds);
  } catch (error) {
    throw new FountainError(`cannot read RSS Bridge's ${file}: ${getErrorMessage(error)}`);
  }
}

async function readFileIfExists(file: string): Promise<Buffer | undefined> {
  try {
    return await readFile(file);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw new FountainError(`cannot read RSS Bridge's ${file}: ${getErrorMessage(error)}`);
  }
}

/** Returns the last check time of each feed. RSS Bridge writes ISO 8601, and also accepts epoch seconds. */
function parseLastCheckTimes(bytes: Buffer, file: string): Map<string, number> {
  let entries: [string, { last_checked?: unknown } | null][];
  try {
    entries = Object.entries(JSON.parse(decodeText(bytes)));
  } catch {
    // The parser's message would quote the file, which contains URLs.
    throw new FountainError(
      `RSS Bridge's ${file} is not valid JSON. Repair it, or remove it to receive all items again`,
    );
  }
  const lastCheckTimes = new Map<string, number>();
  for (const [rawUrl, entry] of entries) {
    const url = parseUserUrl(rawUrl);
    const lastChecked = entry?.last_checked;
    const time =
      typeof lastChecked === 'string' ? parseDate(lastChecked)?.getTime() : Math.floor(Number(lastChecked) * SECOND);
    if (url && time) lastCheckTimes.set(url, time);
  }
  return lastCheckTimes;
}
