import { createTaskForUrl, type RedirectablePayload } from '../queue/reschedule.js';
import type { ItemRecord } from './items/record.js';

/** To process this queue, hold the store lock of the same name, or a cluster shard assignment. */
export const FOLLOW_QUEUE = 'follow';

export type PollTask = RedirectablePayload & { kind: 'poll'; feedKey: string };
export type ArticleTask = RedirectablePayload & {
  kind: 'article';
  record: ItemRecord;
  /** The outputs that require the article, and the formats that they require. */
  outputs: string[];
  articleFormats: ArticleFormats;
};
export type ArticleFormats = { html: boolean; text: boolean };
export type FollowTask = PollTask | ArticleTask;

export function createPollTask(feed: { key: string; url: string; moved_to?: string | null }, due?: number) {
  return {
    ...createTaskForUrl<PollTask>(feed.moved_to ?? feed.url, { kind: 'poll', feedKey: feed.key }, due),
    key: feed.key,
  };
}
