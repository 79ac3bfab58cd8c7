import { getSite } from '../../url/site.js';
import { NO_RESPONSE, type SuspectFailure } from './classify.js';

/** This many consecutive sites with suspect failures more likely indicate a local outage than failures of the sites. */
const SITE_THRESHOLDS = { noResponse: 20, sameSymptom: 5 };
const MAX_ENTRIES = 100;
const MAX_HTTP_FALLBACK_URLS = 10;

/** The suspect failures since the last `online` signal. */
export class SuspectFailures {
  /** The URL of each site's first suspect failure. */
  readonly #urlsBySite = new Map<string, URL>();
  readonly #sitesBySymptom = new Map<string, Set<string>>();
  areAllNoResponse = true;
  /** Whether enough sites share a symptom to indicate an outage, even if no probe URL is known. */
  haveSharedSymptom = false;

  add(url: URL, suspect: SuspectFailure): void {
    const site = getSite(url.hostname);
    if (this.#urlsBySite.size < MAX_ENTRIES && !this.#urlsBySite.has(site)) this.#urlsBySite.set(site, url);
    if (suspect !== NO_RESPONSE) this.areAllNoResponse = false;
    if (suspect.isCommon || this.haveSharedSymptom) return;
    const sites = (this.#sitesBySymptom.get(suspect.symptom) ?? new Set()).add(site);
    if (this.#sitesBySymptom.size < MAX_ENTRIES) this.#sitesBySymptom.set(suspect.symptom, sites);
    this.haveSharedSymptom =
      sites.size >= (suspect === NO_RESPONSE ? SITE_THRESHOLDS.noResponse : SITE_THRESHOLDS.sameSymptom);
  }

  has(url: URL): boolean {
    return this.#urlsBySite.has(getSite(url.hostname));
  }

  get hasFewSites(): boolean {
    return this.#urlsBySite.size < SITE_THRESHOLDS.sameSymptom;
  }

  get hasManySites(): boolean {
    return this.#urlsBySite.size >= SITE_THRESHOLDS.noResponse;
  }

  /** The http home pages of some sites whose suspect failure occurred over https. */
  get httpFallbackUrls(): URL[] {
    const httpsUrls = [...this.#urlsBySite.values()].filter(({ protocol }) => protocol === 'https:');
    return httpsUrls.slice(0, MAX_HTTP_FALLBACK_URLS).map(({ host }) => new URL(`http://${host}/`));
  }

  clear(): void {
    if (this.#urlsBySite.size === 0) return;
    this.#urlsBySite.clear();
    this.#sitesBySymptom.clear();
    this.areAllNoResponse = true;
    this.haveSharedSymptom = false;
  }
}
