import type { LinkProblem } from '../../discovery/link-problem.js';
import type { FeedRow } from '../../feed/model.js';

/** Returns the problem of a feed whose fetch has just given this row, or undefined if the fetch succeeded. */
export function getFeedProblem({ rss_href, exception_class, exception_text }: FeedRow): LinkProblem | undefined {
  if (!exception_class) return undefined;
  return { link: rss_href, cause: exception_class as LinkProblem['cause'], reason: exception_text ?? '' };
}
