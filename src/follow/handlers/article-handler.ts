import { DAY, HOUR, MINUTE } from '../../common/time.js';
import type { Fetcher } from '../../http/fetcher.js';
import { type ArticleRetryPolicy, extractMainText, fetchArticle } from '../../polling/fetch-article.js';
import type { Task } from '../../store/queue/tasks.js';
import type { ItemRecord } from '../items/record.js';
import type { ArticleTask } from '../tasks.js';
import type { FollowTaskResult } from './handler-types.js';

const ARTICLE_RETRY_POLICY: ArticleRetryPolicy = {
  initialDelayMs: 5 * MINUTE,
  maxDelayMs: 6 * HOUR,
  maxAgeMs: DAY,
  minAttempts: 1,
};

/** Returns the task result that releases the item to the outputs that required its article. */
export function createArticleResult(
  { record, outputs }: ArticleTask,
  article?: ItemRecord['article'],
): FollowTaskResult {
  const batches = [{ outputs, records: [{ ...record, article: article ?? {} }] }];
  return { result: { counter: article ? 'articles' : 'failedArticles', batches } };
}

/** Runs an article task. While the page can be retried the item is held back, if necessary until the next run. */
export async function runArticleTask(fetcher: Fetcher, task: Task<ArticleTask>): Promise<FollowTaskResult> {
  const { payload } = task;
  const { foundAt, item } = payload.record;
  const { html, next } = await fetchArticle(
    fetcher,
    task,
    { link: item.link as string, foundAt },
    ARTICLE_RETRY_POLICY,
  );
  if (html === undefined) return next ? { next } : createArticleResult(payload);
  const { articleFormats } = payload;
  return createArticleResult(payload, {
    html: articleFormats.html ? html : undefined,
    text: articleFormats.text ? await extractMainText(html) : undefined,
  });
}
