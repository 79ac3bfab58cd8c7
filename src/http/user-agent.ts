import { UsageError } from '../common/errors.js';
import { VERSION } from '../common/package-files.js';

export type UserAgentOptions = {
  userAgent?: string;
  /** The operator's email address or URL, for site owners to contact. */
  contact?: string;
};

const DEFAULT_USER_AGENT = `Fountain/${VERSION} (feed finder and reader)`;
const PRINTABLE = /^[ -~]+$/;
const CONTACT = /^(?:https?:\/\/[^\s()\\]+|[^\s()\\@]+@[^\s()\\@]+)$/i;

/** Returns the User-Agent header. `{version}` in `userAgent` is replaced with Fountain's version. */
export function buildUserAgent({ userAgent = DEFAULT_USER_AGENT, contact }: UserAgentOptions): string {
  if (!PRINTABLE.test(userAgent))
    throw new UsageError(`invalid user agent ${JSON.stringify(userAgent)}: expected printable ASCII on one line`);
  const agent = userAgent.replaceAll('{version}', VERSION);
  if (!contact) return agent;
  if (!PRINTABLE.test(contact) || !CONTACT.test(contact)) {
    throw new UsageError(
      `invalid contact ${JSON.stringify(contact)}: expected an email address or an http(s) URL, in ASCII`,
    );
  }
  return agent.endsWith(')') ? `${agent.slice(0, -1)}; +${contact})` : `${agent} (+${contact})`;
}

/** Returns the product token of `userAgent`, against which robots.txt groups are matched. */
export function getProductToken(userAgent: string): string {
  return /compatible;\s*([\w-]+)/i.exec(userAgent)?.[1] ?? /[\w-]+/.exec(userAgent)?.[0] ?? '*';
}
