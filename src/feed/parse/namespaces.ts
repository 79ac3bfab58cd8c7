/** The state that an element inherits: declared prefixes mapped to canonical ones, `xml:base` and `xml:lang`. */
export type Scope = { prefixes: ReadonlyMap<string, string>; base?: string; language?: string };

// RSS and Atom elements share the empty prefix. Atom elements inside RSS get `atom:`.
const PREFIX_BY_URI: readonly [RegExp, string][] = [
  [/w3\.org\/2005\/atom|purl\.org\/atom\/ns/, 'atom:'],
  [/purl\.org\/rss\/1\.0\/modules\/content/, 'content:'],
  [/purl\.org\/rss\/1\.0\/modules\/syndication/, 'sy:'],
  [/purl\.org\/rss\/1\.0\/?$|netscape\.com\/rdf\/simple|userland\.com\/rss|harvard\.edu\/(?:tech\/)?rss|^$/, ''],
  [/purl\.org\/dc\/(?:elements|terms)/, 'dc:'],
  [/search\.yahoo\.com\/mrss/, 'media:'],
  [/itunes\.com\/dtds\/podcast/, 'itunes:'],
  [/podcastindex\.org\/namespace|podcastindex-org\/podcast-namespace/, 'podcast:'],
  [/source\.scripting\.com/, 'source:'],
  [/purl\.org\/syndication\/thread/, 'thr:'],
  [/rssnamespace\.org\/feedburner/, 'feedburner:'],
  [/w3\.org\/1999\/02\/22-rdf-syntax-ns/, 'rdf:'],
  [/creativecommons|web\.resource\.org\/cc/, 'cc:'],
];

/** Used for prefixes that are undeclared, or declared with a mistyped URI. Any other prefix is unchanged. */
const FALLBACK_PREFIXES = new Map([
  ['a10', 'atom:'],
  ['atom10', 'atom:'],
  ['dcterms', 'dc:'],
  ['syn', 'sy:'],
  ['creativecommons', 'cc:'],
]);

/** Returns the canonical prefix for the namespace `uri`, or undefined if it is unknown. */
export function getCanonicalPrefix(uri: string): string | undefined {
  const lowerCase = uri.toLowerCase();
  return PREFIX_BY_URI.find(([pattern]) => pattern.test(lowerCase))?.[1];
}

/** Returns `name` with its prefix replaced by the canonical prefix. */
export function getElementKey(name: string, { prefixes }: Scope): string {
  const colon = name.indexOf(':');
  if (colon < 0) return (prefixes.get('') ?? '') + name;
  const declaredPrefix = name.slice(0, colon);
  const prefix = prefixes.get(declaredPrefix) ?? FALLBACK_PREFIXES.get(declaredPrefix);
  return prefix === undefined ? name : prefix + name.slice(colon + 1);
}
