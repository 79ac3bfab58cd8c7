import type { Feed } from '../../feed/model.js';
import { validateUrl } from '../../url/validate.js';
import type { DiscoveryState } from './state.js';

const MAX_BLOGROLL_COUNT = 5;
const MAX_PODROLL_FEED_COUNT = 50;

function selectValidUrls(hrefs: readonly string[], maxCount: number): string[] {
  return [...new Set(hrefs)].filter((href) => !validateUrl(new URL(href))).slice(0, maxCount);
}

export function selectBlogrolls(hrefs: readonly string[]): string[] {
  return selectValidUrls(hrefs, MAX_BLOGROLL_COUNT);
}

export function recordBlogrolls(state: DiscoveryState, hrefs: readonly string[] = []): void {
  if (hrefs.length > 0) state.blogrolls = selectBlogrolls([...(state.blogrolls ?? []), ...hrefs]);
}

/** `href` is the URL under which the feed is kept, which may be a duplicate's. */
export function recordRecommendations(state: DiscoveryState, href: string, { blogrolls, podroll = [] }: Feed): void {
  recordBlogrolls(state, blogrolls);
  const feeds = selectValidUrls(podroll, MAX_PODROLL_FEED_COUNT);
  if (feeds.length === 0) return;
  const others = state.podrolls?.filter(
    (other) => other.href !== href && state.found.some((feed) => feed.href === other.href),
  );
  state.podrolls = [...(others ?? []), { href, feeds }];
}
