import type { FailureCause } from '../http/failure.js';
import type { SkipCause } from '../url/normalize-link.js';
import { redactUrl } from '../url/redact.js';
import { MAX_URL_LENGTH } from '../url/validate.js';

/** A link that failed or was skipped. `link` never contains a secret. */
export type LinkProblem = {
  link: string;
  cause: FailureCause | SkipCause | 'Shed' | 'NotArchived';
  reason: string;
  status?: number;
};

export const SKIP_REASONS: Record<SkipCause, string> = {
  NotALink: 'not an http(s) URL or a domain',
  LinkTooLong: `longer than ${MAX_URL_LENGTH} characters`,
  SecretInLink: 'contains credentials or a token',
  MediaLink: 'a media file',
  FeedlessHost: 'a page that has no feed',
};

export function createSkipProblem(text: string, cause: SkipCause): LinkProblem {
  // Media links and feedless hosts have passed the check for secrets. Any other link may contain one.
  const isPublic = cause === 'MediaLink' || cause === 'FeedlessHost';
  return {
    link: isPublic ? text : redactUrl(text, { keepsPath: cause !== 'SecretInLink' }),
    cause,
    reason: SKIP_REASONS[cause],
  };
}
