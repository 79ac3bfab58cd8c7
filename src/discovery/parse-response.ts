import type { ParseResult } from '../feed/model.js';
import { parseFeed } from '../feed/parse/parse-feed.js';
import type { FetchSuccess } from '../http/fetch-result.js';

/** Parses `response` as a feed, without the bodies of its items. */
export function parseFeedResponse({ body, url, headers }: FetchSuccess): ParseResult {
  return parseFeed(body, { url, contentType: headers['content-type'], bodies: false });
}
