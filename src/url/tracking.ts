import { readDataFile } from '../common/package-files.js';
import { stripFragment } from './parse.js';
import { getFeedKey } from './variants.js';

const { trackingParameters } = readDataFile<{ trackingParameters: string[] }>('links');
const TRACKING_PARAMETER = new RegExp(`^(?:amp;)?(?:${trackingParameters.join('|')})(?:=|$)`, 'i');
/** Java servers append this to every link for a client without cookies. */
const SESSION_IN_PATH = /;jsessionid=[^/]*/i;

/** Removes the fragment, session ID and tracking parameters from `url`, and preserves the encoding of other parameters. */
export function stripTracking(url: URL): URL {
  stripFragment(url);
  if (url.pathname.includes(';')) url.pathname = url.pathname.replace(SESSION_IN_PATH, '');
  if (!url.search) return url;
  const parameters = url.search.slice(1).split('&');
  const kept = parameters.filter((parameter) => !TRACKING_PARAMETER.test(parameter));
  if (kept.length < parameters.length) url.search = kept.join('&');
  return url;
}

// Feed fingerprints are stored and merged item IDs are published, so the keys below must keep their output. They cannot
// follow `trackingParameters`, which grows.
const FINGERPRINT_TRACKING = /[?&#](?:utm_\w+|source|ref|from|pk_\w+|rss|atom)(?:=[^&]*)?/g;
const MERGE_TRACKING = /(?<=[?&])(?:utm_[a-z]+|fbclid|gclid|mc_[ce]id)=[^&#]*&?/g;

/** Returns the form of an item's `link` that goes into its feed's fingerprints. */
export function getFingerprintLinkKey(link: string): string {
  return getFeedKey(link).replace(FINGERPRINT_TRACKING, '').replace(/\/$/, '');
}

/** Returns the key by which a merged feed compares `link`: without scheme, `www.`, trailing slash and tracking. */
export function getMergeLinkKey(link: string): string {
  const key = getFeedKey(link);
  const untracked = key.includes('?') ? key.replace(MERGE_TRACKING, '').replace(/[?&](?=#|$)/, '') : key;
  return untracked.replace(/\/(?=[?#]|$)/, '');
}
