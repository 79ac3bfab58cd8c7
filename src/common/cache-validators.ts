import { DAY, HOUR } from './time.js';

type Validators = { etag?: string | null; lastModified?: string | null };
/** In epoch milliseconds: when the validators were received, and the date of the newest item in that response. */
type ValidatorContext = { receivedAt: number; newestItemAt?: number | null };

/** No feed is older. Build tools stamp every file with 1970, 1980 or 1985. */
const EARLIEST_FEED_DATE = Date.UTC(1999, 0, 1);
const CLOCK_SKEW_MS = HOUR;
const EMPTY_ETAG = /^(?:W\/)?"?(?:0*|null|undefined)"?$/i;
const CONTENT_HASH = /[\da-z+/]{20}/i;

/**
 * Returns the validators that are safe to use in a conditional request. A server that sends a constant or future
 * `Last-Modified` responds with 304 even after a change.
 */
export function getPlausibleValidators(
  { etag, lastModified }: Validators,
  { receivedAt, newestItemAt }: ValidatorContext,
) {
  const tag = etag && !EMPTY_ETAG.test(etag) ? etag : undefined;
  if (!lastModified) return { etag: tag };
  // An item's date may have the wrong time zone, or lie in the future because the item announces an event.
  const earliest =
    newestItemAt && newestItemAt <= receivedAt ? Math.max(newestItemAt - DAY, EARLIEST_FEED_DATE) : EARLIEST_FEED_DATE;
  const time = Date.parse(lastModified);
  if (time >= earliest && time <= receivedAt + CLOCK_SKEW_MS) return { etag: tag, lastModified };
  // Most servers derive a short ETag from the same modification time.
  return { etag: tag && CONTENT_HASH.test(tag) ? tag : undefined };
}
