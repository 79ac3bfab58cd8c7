import { hash } from 'node:crypto';
import { FountainError } from '../common/errors.js';
import { DAY, SECOND } from '../common/time.js';
import type { Outline } from '../feed/opml/opml-parser.js';
import { cleanText } from '../feed/text.js';
import { getDisplayHost, replaceUrlsWithHosts } from '../url/redact.js';
import { resolveReference } from '../url/resolve.js';
import { parseUserUrl } from '../url/user-input.js';
import { type CompileOutcome, compilePatterns, type Pattern } from './java-regex/index.js';

/** An active outline: a source URL and a pattern. */
export type AlertRule = {
  /** Hash of the URL and the pattern, stable across runs. */
  key: string;
  /** Has no scheme if the outline gave none. */
  url: string;
  /** The attribute that supplied `url`: `xmlurl` is a feed, `htmlurl` a page, and `url` either. */
  attribute: (typeof URL_ATTRIBUTES)[number];
  name?: string;
  /** Identifies the outline in messages without revealing its URL. */
  label: string;
  pattern: Pattern;
  /** The `pattern` of its reports. */
  patternLabel: string;
  intervalMs: number;
};
/** `defaultPatterns` maps the sources of the patterns for outlines that have none to their labels. */
export type RuleOptions = { defaultPatterns?: ReadonlyMap<string, string>; intervalMs?: number };
export type AlertRuleSet = { rules: Map<string, AlertRule>; notices: string[]; rejectedCount: number };

const INTERVAL_MS = { default: 60 * SECOND, min: SECOND, max: 365 * DAY };
/** In the order of precedence that OPML Alerts uses. */
const URL_ATTRIBUTES = ['url', 'xmlurl', 'htmlurl'] as const;

function parseIntervalMs(text: string | undefined): number | undefined {
  if (!text?.trim()) return INTERVAL_MS.default;
  const ms = /^\s*\+?\d+(?:\.\d+)?\s*$/.test(text) ? Number(text) * SECOND : 0;
  return ms >= INTERVAL_MS.min ? Math.min(ms, INTERVAL_MS.max) : undefined;
}

function describeOutline({ attributes, line }: Outline) {
  const attribute = URL_ATTRIBUTES.find((name) => attributes[name]?.trim());
  const rawUrl = attributes[attribute ?? 'url']?.trim() ?? '';
  const url = resolveReference(rawUrl, undefined) ?? (parseUserUrl(rawUrl) && rawUrl);
  const name = replaceUrlsWithHosts(cleanText(attributes.title || attributes.text || '')) || undefined;
  const displayName = name ? `"${name}"` : url && getDisplayHost(url);
  return {
    url,
    attribute,
    name,
    label: displayName ? `outline ${displayName}${line ? ` (line ${line})` : ''}` : `the outline at line ${line}`,
  };
}

/** Converts `outlines` to rules. If an outline's pattern is rejected, the `previousRules` for its URL stay active. */
export function parseRules(
  outlines: readonly Outline[],
  previousRules: ReadonlyMap<string, AlertRule> = new Map(),
  { defaultPatterns = new Map(), intervalMs: fixedIntervalMs }: RuleOptions = {},
): AlertRuleSet {
  const rules = new Map<string, AlertRule>();
  const notices: string[] = [];
  const compiledPatterns = new Map([...previousRules.values()].map(({ pattern }) => [pattern.source, pattern]));
  const defaultSources = [...defaultPatterns.keys()];
  const getSources = ({ attributes }: Outline) => (attributes.pattern ? [attributes.pattern] : defaultSources);
  const sources = outlines.flatMap(getSources);
  const outcomes = compilePatterns(sources.filter((source) => !compiledPatterns.has(source)));
  const rejected: { url: string; notice: string }[] = [];
  for (const outline of outlines) {
    const { url, attribute, name, label } = describeOutline(outline);
    const { interval, pattern } = outline.attributes;
    const outlineSources = attribute || pattern ? getSources(outline) : [];
    if (outlineSources.length === 0 || !url || !attribute) {
      if (outlineSources.length > 0)
        notices.push(`${label} is skipped: it has no http(s) URL in url, xmlUrl or htmlUrl`);
      else if (attribute) notices.push(`${label} is skipped: it has no pattern`);
      continue;
    }
    const parsedIntervalMs = fixedIntervalMs ?? parseIntervalMs(interval);
    if (!parsedIntervalMs)
      notices.push(`${label}: the interval "${interval}" is invalid (expected seconds >= 1), so 60 is used`);
    for (const source of outlineSources) {
      const cachedPattern = compiledPatterns.get(source);
      const outcome = cachedPattern
        ? ({ kind: 'pattern', pattern: cachedPattern } as const)
        : (outcomes.get(source) as CompileOutcome);
      if (outcome.kind === 'rejected') {
        if (!pattern)
          throw new FountainError(`the pattern ${defaultPatterns.get(source)} is rejected: ${outcome.reason}`);
        rejected.push({ url, notice: `${label}: its pattern is rejected: ${outcome.reason}` });
        continue;
      }
      const key = hash('sha256', `${url} ${source}`, 'base64url').slice(0, 22);
      const intervalMs = Math.min(parsedIntervalMs ?? INTERVAL_MS.default, rules.get(key)?.intervalMs ?? Infinity);
      const rule = {
        key,
        url,
        attribute,
        name,
        label,
        pattern: outcome.pattern,
        patternLabel: defaultPatterns.get(source) ?? source,
      };
      rules.set(key, { ...(rules.get(key) ?? rule), intervalMs });
    }
  }
  for (const { url, notice } of rejected) {
    const retainedRules = [...previousRules.values()].filter((rule) => rule.url === url && !rules.has(rule.key));
    for (const rule of retainedRules) rules.set(rule.key, rule);
    notices.push(retainedRules.length > 0 ? `${notice}; its last valid pattern stays active` : notice);
  }
  return { rules, notices, rejectedCount: rejected.length };
}
