import querystring from 'node:querystring';
import { readDataFile } from '../common/package-files.js';

const { subscribePages } = readDataFile<{ subscribePages: string[] }>('links');
/** Group 1 is the feed's URL, plain or percent-encoded. */
const SUBSCRIBE_URL = new RegExp(
  `^https?://(?:www\\.)?(?:${subscribePages.join('|')})((?:https?|feed)(?::|%3A).+)`,
  'i',
);

/** Returns the feed URL that a feed reader's subscribe URL contains, or undefined if `href` is no such URL. */
export function extractSubscribedUrl(href: string): string | undefined {
  const inner = SUBSCRIBE_URL.exec(href)?.[1];
  if (!inner || /^\w+:/.test(inner)) return inner;
  // In an encoded URL, `&` and `#` belong to the reader's page.
  return querystring.unescape(inner.replace(/[&#].*/, ''));
}
