import { LRUCache } from 'lru-cache';
import { SECOND } from '../../common/time.js';

export type RobotsRules = { kind: 'rules'; isAllowed(url: URL): boolean; crawlDelayMs: number; size: number };

/** `parts` are the literal segments between a pattern's wildcards. */
type Rule = { parts: string[]; isAnchored: boolean; isAllow: boolean; length: number };
type RuleGroup = { rules: Rule[]; crawlDelayMs: number };

export const NO_RULES: RobotsRules = { kind: 'rules', isAllowed: () => true, crawlDelayMs: 0, size: 0 };

const RECORD = /^[ \t\ufeff]*(?:user-agent|allow|disallow|crawl-delay)[ \t]*:[^#\r\n]*/gim;
/** Each wildcard rule may scan the entire path. A URL that would exceed this step count is disallowed. */
const MAX_STEPS = 2_000_000;
/** Blog software serves the same file on thousands of sites, so rules are cached by content, not by origin. */
const rulesCache = new LRUCache<string, RobotsRules>({ max: 500, maxSize: 2 ** 20 });

/**
 * Normalizes a rule or path as RFC 9309 requires: characters that are invalid in a URL are percent-encoded and
 * unreserved ones are decoded. A URL within a query matches whether or not it is encoded.
 */
function normalizePath(text: string): string {
  const escaped = text.replace(/[^\w!$%&()*+,./:;=?@~-]+/g, (characters) =>
    Buffer.from(characters).toString('hex').replace(/../g, '%$&'),
  );
  if (!escaped.includes('%')) return escaped;
  return escaped
    .replace(/%[\da-f]{2}/gi, (code) => code.toUpperCase())
    .replace(/%(?:[46][1-9A-F]|[57][\dA]|3\d|2[DE]|5F|7E)/g, decodeURIComponent)
    .replace(/\?.*/, (query) => query.replace(/%3A|%2F/g, decodeURIComponent));
}

/** A rule matches a literal `*` or `$` by its percent-encoding. */
function getComparablePath({ pathname, search, href }: URL): string {
  const query = search || (href.endsWith('?') ? '?' : '');
  return normalizePath(pathname + query).replace(/[*$]/g, (character) => (character === '*' ? '%2A' : '%24'));
}

function parseRule(rawPattern: string, isAllow: boolean): Rule {
  const pattern = normalizePath(rawPattern).replace(/\$(?!$)/g, '%24');
  const isAnchored = pattern.endsWith('$');
  return {
    parts: (isAnchored ? pattern.slice(0, -1) : pattern).split(/\*+/),
    isAnchored,
    isAllow,
    length: pattern.length,
  };
}

/** Matching each part at its earliest offset leaves the most input for the rest, so no backtracking is needed. */
function matchesRule({ parts, isAnchored }: Rule, path: string): boolean {
  let end = 0;
  for (const [partIndex, part] of parts.entries()) {
    const isAtEnd = isAnchored && partIndex === parts.length - 1;
    const offset = partIndex === 0 ? 0 : isAtEnd ? path.length - part.length : path.indexOf(part, end);
    if (offset < end || !path.startsWith(part, offset)) return false;
    end = offset + part.length;
  }
  return !isAnchored || end === path.length;
}

/** Returns the merged groups for `token`, or else those for `*`. */
function selectRuleGroup(records: readonly string[], token: string): RuleGroup | undefined {
  const groups = new Map<string, RuleGroup>();
  const current = new Set<RuleGroup>();
  let isAfterAgent = false;
  for (const record of records) {
    const colon = record.indexOf(':');
    const [name, value] = [record.slice(0, colon).trim().toLowerCase(), record.slice(colon + 1).trim()];
    if (name === 'user-agent') {
      if (!isAfterAgent) current.clear();
      // The product token ends at any other character, as in `Fountain/1.0` or `Fountain*`.
      const agent = /^(?:\*(?![\w*-])|[\w-]*)/.exec(value.toLowerCase())?.[0];
      if (agent === token || agent === '*') {
        const group = groups.get(agent) ?? { rules: [], crawlDelayMs: 0 };
        groups.set(agent, group);
        current.add(group);
      }
    } else if (value) {
      for (const group of current) {
        if (name !== 'crawl-delay') group.rules.push(parseRule(value, name === 'allow'));
        else if (Number(value) >= 0) group.crawlDelayMs = Number(value) * SECOND;
      }
    }
    isAfterAgent = name === 'user-agent';
  }
  return groups.get(token) ?? groups.get('*');
}

/** Parses the rules of a robots.txt for the product `token`, according to RFC 9309. */
export function parseRobotsRules(text: string, token: string): RobotsRules {
  const records = text.match(RECORD);
  if (!records) return NO_RULES;
  const key = `${token}\n${records.join('\n')}`;
  const cached = rulesCache.get(key);
  if (cached) return cached;
  // Split from `key`, since a sliced string of `text` would retain the entire file in memory.
  const { rules = [], crawlDelayMs = 0 } = selectRuleGroup(key.split('\n').slice(1), token.toLowerCase()) ?? {};
  rules.sort((a, b) => b.length - a.length || Number(b.isAllow) - Number(a.isAllow));
  const wildcardRuleCount = rules.filter(({ parts }) => parts.length > 1).length;
  const isAllowed = (url: URL) => {
    const path = getComparablePath(url);
    return (
      wildcardRuleCount * path.length <= MAX_STEPS && (rules.find((rule) => matchesRule(rule, path))?.isAllow ?? true)
    );
  };
  const size = key.length + rules.reduce((bytes, { parts }) => bytes + 100 + 24 * parts.length, 0);
  const result: RobotsRules = { kind: 'rules', isAllowed, crawlDelayMs, size };
  rulesCache.set(key, result, { size });
  return result;
}
