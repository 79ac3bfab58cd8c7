import { type UrlFilterOptions, validateRequestUrl } from '../../url/validate.js';
import { stripWww } from '../../url/variants.js';
import { createPermanentFailure, createStatusFailure, type Failure } from '../failure.js';
import type { FetchResult, RedirectState } from '../fetch-result.js';
import type { FetchOptions } from '../options.js';
import type { HttpResponse } from '../transport/response-handler.js';
import { appendCookies, type SetCookie } from './cookies.js';
import {
  applyRedirect,
  hasReturnParameter,
  inheritCredentials,
  isLoginOrConsent,
  isPermanentRedirect,
  isRedirect,
  parseLocationHeader,
} from './redirect-rules.js';

/** A run of redirects to a login page or another site, which is followed in case it returns to the original host. */
type RedirectDetour = {
  from: RedirectState;
  hostname: string;
  firstHop: RedirectState;
  status: number;
  isLoginPage: boolean;
};

const MAX_DETOUR_REDIRECTS = 5;
export const URL_REJECTION_FAILURES = {
  NotALink: createPermanentFailure('BadRedirect', 'the target is not an http(s) URL'),
  LinkTooLong: createPermanentFailure('BadRedirect', 'the target URL is too long'),
  Blocked: createPermanentFailure('Blocked', 'on the block list'),
};

/** The state machine of one fetch across its redirects. It interprets each response and does no I/O. */
export class RedirectChain {
  readonly #options: FetchOptions;
  readonly #urlFilter: UrlFilterOptions;
  #detour: RedirectDetour | undefined;
  route: RedirectState;
  url: URL;
  cookies: SetCookie[] = [];

  constructor(route: RedirectState, url: URL, options: FetchOptions, urlFilter: UrlFilterOptions) {
    this.route = route;
    this.url = url;
    this.#options = options;
    this.#urlFilter = urlFilter;
  }

  /**
   * Handles the response from `url`. Returns the result of the fetch, or undefined if the updated `url` must be
   * requested next.
   */
  handleResponse(response: HttpResponse | Failure): FetchResult | undefined {
    if (response.kind === 'failed') return this.#toFailureResult(response);
    const { status, headers, body } = response;
    if (isRedirect(status)) return this.#followRedirect(response);
    if (status >= 300 && !(status === 304 && this.#options.validators))
      return this.#toFailureResult(createStatusFailure(status));
    return this.#detour ? this.#abandonDetour(this.#detour) : { kind: 'fetched', status, headers, body, ...this.route };
  }

  #followRedirect({ status, headers, cookies }: HttpResponse): FetchResult | undefined {
    const target = parseLocationHeader(headers.location, this.route.url);
    if (!target) return this.#toFailureResult({ ...URL_REJECTION_FAILURES.NotALink, status });
    inheritCredentials(target, this.url);
    const rejection = validateRequestUrl(target, this.#urlFilter);
    const next = rejection
      ? { ...URL_REJECTION_FAILURES[rejection], status }
      : applyRedirect(this.route, status, target);
    if ('kind' in next) return this.#toFailureResult(next);
    if (cookies) this.cookies = appendCookies(this.cookies, cookies, this.route.url);
    const isLoginPage = isLoginOrConsent(target) && (this.#detour !== undefined || !isLoginOrConsent(this.url));
    if (this.#detour && !isLoginPage && stripWww(target.hostname) === this.#detour.hostname) this.#detour = undefined;
    if (this.#detour) {
      this.#detour.isLoginPage ||= isLoginPage;
      if (next.redirectCount - this.#detour.from.redirectCount > MAX_DETOUR_REDIRECTS)
        return this.#abandonDetour(this.#detour);
    } else if (isLoginPage || this.#options.shouldFollowRedirect?.(target, next.redirectCount) === false) {
      const detour = {
        from: this.route,
        hostname: stripWww(this.url.hostname),
        firstHop: next,
        status,
        isLoginPage,
      };
      if (!this.#mayRedirectBack(detour, target, cookies !== undefined)) return this.#abandonDetour(detour);
      this.#detour = detour;
    }
    this.route = next;
    this.url = target;
    return undefined;
  }

  #mayRedirectBack({ status, isLoginPage, hostname }: RedirectDetour, target: URL, hasCookies: boolean): boolean {
    const { resourceType } = this.#options;
    if (isPermanentRedirect(status) || resourceType === 'robots') return false;
    const leavesHost = stripWww(target.hostname) !== hostname;
    // Without a query or a cookie, a login page has no return URL.
    if (isLoginPage) return hasCookies || target.search !== '';
    // A feed's redirect is followed anyway, as a task of the other site, whereas a redirected page is treated as moved.
    return (
      resourceType !== 'feed' &&
      leavesHost &&
      (hasReturnParameter(target, this.url) || (hasCookies && target.search !== ''))
    );
  }

  #toFailureResult(failure: Failure): FetchResult {
    const detour = this.#detour;
    if (!detour) return { ...failure, ...this.route };
    // A detour that could not be followed to its end does not show that the page has moved.
    const isInconclusive = failure.isTransient || (failure.cause === 'RobotsDisallowed' && !detour.isLoginPage);
    return isInconclusive ? { ...failure, ...detour.from } : this.#abandonDetour(detour);
  }

  #abandonDetour({ from, firstHop, status, isLoginPage }: RedirectDetour): FetchResult {
    if (!isLoginPage) return { kind: 'redirected', ...firstHop };
    const failure = createPermanentFailure('LoginRequired', 'redirect to a login or consent page', status);
    return { ...failure, ...from, redirectCount: this.route.redirectCount };
  }
}
