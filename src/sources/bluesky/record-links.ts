import { asArray, asTrimmedString, getPath } from '../../common/untrusted-json.js';
import type { RawLink } from '../link.js';
import { computeAccountBucket } from '../link.js';
import type { RecordRegistry } from './registry.js';

export const POST_COLLECTION = 'app.bsky.feed.post';
const PROFILE_COLLECTION = 'app.bsky.actor.profile';
const PUBLICATION_COLLECTION = 'site.standard.publication';
const DOCUMENT_COLLECTION = 'site.standard.document';
export const DECLARATION_COLLECTION = 'app.bsky.actor.contentVisibilityDeclaration';

/** The record collections that links and opt-outs are extracted from. */
export const COLLECTIONS = [
  POST_COLLECTION,
  PROFILE_COLLECTION,
  PUBLICATION_COLLECTION,
  DOCUMENT_COLLECTION,
  DECLARATION_COLLECTION,
];

const ADULT_LABELS: readonly unknown[] = ['porn', 'sexual', 'nudity'];
const MAX_LINKS_PER_EVENT = 100;

/** Returns false if `extractEventLinks` would find neither a link nor an opt-out in `frame`. */
export function needsParsing(frame: string): boolean {
  return /facet#link|"external"|"entities"|"bridgyOriginalUrl"|"site\.standard\.|"app\.bsky\.actor\./.test(frame);
}

const normalizeSiteUrl = (value: unknown): string => asTrimmedString(value).replace(/\/$/, '');
const isOptedOut = (record: unknown): boolean => getPath(record, 'preferences', 'showInDiscover') === false;

function getPostLinkCandidates(post: unknown): unknown[] {
  const features = asArray(getPath(post, 'facets')).flatMap((facet) => asArray(getPath(facet, 'features')));
  return [
    ...features.map(
      (feature) => getPath(feature, '$type') === 'app.bsky.richtext.facet#link' && getPath(feature, 'uri'),
    ),
    getPath(post, 'embed', 'external', 'uri'),
    getPath(post, 'embed', 'media', 'external', 'uri'),
    ...asArray(getPath(post, 'entities')).map(
      (entity) => getPath(entity, 'type') === 'link' && getPath(entity, 'value'),
    ),
    getPath(post, 'bridgyOriginalUrl'),
  ];
}

function getDocumentLink(document: unknown, did: string, registry: RecordRegistry): string {
  const base = registry.resolveSite(did, normalizeSiteUrl(getPath(document, 'site')));
  if (!base || isOptedOut(document)) return '';
  const path = asTrimmedString(getPath(document, 'path'));
  return path && !path.startsWith('/') ? `${base}/${path}` : base + path;
}

/** A record has self-labels in `labels.values`; an AppView view has an array, in which `neg` withdraws a label. */
function getLabels(record: unknown): unknown[] {
  const labels = [...asArray(getPath(record, 'labels', 'values')), ...asArray(getPath(record, 'labels'))];
  return labels.filter((label) => !getPath(label, 'neg')).map((label) => getPath(label, 'val'));
}

/** Returns whether `profile` is hidden from logged-out users. */
export function isHidden(profile: unknown): boolean {
  return getLabels(profile).includes('!no-unauthenticated');
}

/** Returns whether a content visibility `declaration` asks to be left out of recommendations. */
export function hidesFromRecommendations(declaration: unknown): boolean {
  return getPath(declaration, 'hideFromAlgorithmicRecommendations') === true;
}

export function markUncounted(links: RawLink[]): RawLink[] {
  return links.map((link) => ({ ...link, isUncounted: true }));
}

function createRawLinks(candidates: readonly unknown[], record: unknown, did: string, view?: unknown): RawLink[] {
  const urls = [...new Set(candidates.map(asTrimmedString))].filter(Boolean).slice(0, MAX_LINKS_PER_EVENT);
  const isAdult = [record, view].flatMap(getLabels).some((label) => ADULT_LABELS.includes(label));
  const accountBucket = computeAccountBucket(did);
  return urls.map((url) => (isAdult ? { url, isAdult, accountBucket } : { url, accountBucket }));
}

/** `view` is the AppView's view of `post`, which has the moderators' labels. */
export function extractPostLinks(post: unknown, did: string, view?: unknown): RawLink[] {
  return createRawLinks(getPostLinkCandidates(post), post, did, view);
}

export function extractProfileLinks(profile: unknown, did: string, extraUrls: readonly string[] = []): RawLink[] {
  const candidates = [getPath(profile, 'website'), getPath(profile, 'bridgyOriginalUrl'), ...extraUrls];
  return isHidden(profile) ? [] : createRawLinks(candidates, profile, did);
}

/** A deleted record is absent from `commit`, which withdraws an account's opt-out. */
function processCommit(commit: unknown, did: string, registry: RecordRegistry): RawLink[] {
  const record = getPath(commit, 'operation') === 'delete' ? undefined : getPath(commit, 'record');
  const rkey = asTrimmedString(getPath(commit, 'rkey'));
  switch (getPath(commit, 'collection')) {
    case POST_COLLECTION:
      return extractPostLinks(record, did);
    case PROFILE_COLLECTION:
      if (rkey === 'self') registry.setAccountOptOut(did, 'profile', isHidden(record));
      return extractProfileLinks(record, did);
    case DECLARATION_COLLECTION:
      if (rkey === 'self') registry.setAccountOptOut(did, 'declaration', hidesFromRecommendations(record));
      return [];
    case PUBLICATION_COLLECTION: {
      const [atUri, url] = [`at://${did}/${PUBLICATION_COLLECTION}/${rkey}`, getPath(record, 'url')];
      if (record) registry.registerPublication(did, atUri, normalizeSiteUrl(url), isOptedOut(record));
      else registry.deletePublication(atUri);
      return isOptedOut(record) ? [] : createRawLinks([url], record, did);
    }
    case DOCUMENT_COLLECTION:
      return createRawLinks([getDocumentLink(record, did, registry)], record, did);
    default:
      return [];
  }
}

/** Returns the distinct links of one Jetstream event. Publications and opt-outs are recorded in `registry`. */
export function extractEventLinks(event: unknown, registry: RecordRegistry): RawLink[] {
  const did = asTrimmedString(getPath(event, 'did'));
  const links = processCommit(getPath(event, 'commit'), did, registry);
  return links.length > 0 && registry.hasAccountOptedOut(did) ? markUncounted(links) : links;
}
