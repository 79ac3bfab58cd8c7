import { UsageError } from '../common/errors.js';
import { EXTENSIONS } from '../merge/output-files.js';
import { listCategories } from '../store/follow/followed-items.js';
import { getOwnerToken, rotateOwnerToken } from '../store/owner-token.js';
import { type StoreOptions, withStore } from '../store/store.js';

export type OwnerUrlOptions = StoreOptions & {
  /** The URL of the page. Default: `http://127.0.0.1:8080/`. */
  baseUrl?: string;
  /** Replaces the token first, which revokes all earlier URLs. */
  rotate?: boolean;
};
export type OwnerUrls = {
  token: string;
  page: string;
  /** The merged RSS feed of each category of followed feeds. */
  feeds: { category: string; url: string }[];
};

const DEFAULT_BASE_URL = 'http://127.0.0.1:8080/';

/** The token is in the fragment, which a browser sends in no request and no `Referer` header. */
export function formatOwnerPageUrl(baseUrl: string, token: string): string {
  return new URL(`#token=${token}`, baseUrl).href;
}

function parseBaseUrl(text: string): string {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol))
    throw new UsageError(`invalid --base-url: expected an http(s) URL such as ${DEFAULT_BASE_URL}`);
  return url.origin + url.pathname.replace(/\/?$/, '/');
}

/** Returns the owner's token, and the server's private URLs with that token in them. */
export async function getOwnerUrls(options: OwnerUrlOptions = {}): Promise<OwnerUrls> {
  const baseUrl = parseBaseUrl(options.baseUrl ?? DEFAULT_BASE_URL);
  return withStore({ ...options, mustExist: true }, async (store) => {
    if (options.rotate) await store.execute(rotateOwnerToken);
    const token = await store.execute(getOwnerToken);
    const feeds = (await store.execute(listCategories)).map((category) => ({
      category,
      url: `${baseUrl}feeds/${encodeURIComponent(category)}.${EXTENSIONS.rss}?token=${token}`,
    }));
    return { token, page: formatOwnerPageUrl(baseUrl, token), feeds };
  });
}
