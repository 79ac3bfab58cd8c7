import { isIP } from 'node:net';
import { parse } from 'tldts';
import { isBareDomain, replaceFeedScheme } from '../../url/parse.js';

/** `ambiguous` is a name such as `brew.sh` or `notes.md`, which only its context can classify. */
export type DomainLikelihood = 'domain' | 'ambiguous' | 'none';

const createWordSet = (words: string) => new Set(words.split(' '));
const PRIVATE_SUFFIXES = createWordSet('example test invalid localhost local internal lan corp onion');
/** Top-level domains that are also common file extensions. */
const AMBIGUOUS_TLDS = createWordSet('md py sh rs zip mov java cc so ps tf mk pm map pub properties');
const FILE_EXTENSIONS = createWordSet(
  'txt csv tsv json jsonl xml opml html htm pdf doc docx xls xlsx ppt pptx odt ods rtf epub png jpg jpeg gif svg webp ' +
    'mp3 mp4 wav gz tgz tar rar exe dmg iso log bak ini conf toml yml yaml sql db js mjs ts tsx jsx css php rb go cpp',
);
const HOSTNAME_ONLY = { extractHostname: false, validateHostname: false, detectIp: false };
const HOST = /^(?:\/\/)?(\[[^\]]*\]|[^/:?#]*?)\.?(?=[/:?#]|$)/;
const HOST_NAME = /^[\p{L}\p{M}\p{N}_.-]{1,999}$/u;

export function hasScheme(text: string): boolean {
  return /^https?:\/\//i.test(replaceFeedScheme(text));
}

/** Classifies `word`, which has no scheme, as a domain or as a file name, number or abbreviation. */
export function classifyDomain(word: string): DomainLikelihood {
  if (!isBareDomain(word)) return 'none';
  const [start = '', originalHost = ''] = HOST.exec(word) ?? [];
  const host = originalHost.toLowerCase();
  if (host.startsWith('[') || host === 'localhost') return 'domain';
  const tld = host.slice(host.lastIndexOf('.') + 1);
  if (/^\d/.test(tld)) return isIP(host) || /^[\d.]+:\d+(?:\/|$)/.test(word) ? 'domain' : 'none';
  if (tld.length < 2 || FILE_EXTENSIONS.has(tld) || !HOST_NAME.test(host)) return 'none';
  if (AMBIGUOUS_TLDS.has(tld) && !host.startsWith('www.') && word[start.length] !== '/') {
    return host === originalHost ? 'ambiguous' : 'none';
  }
  if (PRIVATE_SUFFIXES.has(tld) || parse(host, HOSTNAME_ONLY).isIcann) return 'domain';
  return host === originalHost ? 'ambiguous' : 'none';
}

/** Returns whether a column or key has a name such as `URL`, `Web site` or `feed_href`. */
export function isUrlFieldName(name: string): boolean {
  return /^(?:\w+[ _-]?)?(?:ur[il]|link|href|site|domain|host(?:name)?|homepage|feed|origin|add?resse?)s?(?:[ _-]?name)?$/i.test(
    name.slice(0, 40).trim(),
  );
}
