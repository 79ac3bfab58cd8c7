const NON_LANGUAGE_CODES = new Set(['und', 'zxx', 'mul', 'mis', 'xx']);
/** The two written forms of Norwegian, and country codes that feeds give for the language. */
const ALIASES: Record<string, string> = {
  nb: 'no',
  nn: 'no',
  jp: 'ja',
  cn: 'zh',
  cz: 'cs',
  dk: 'da',
  gr: 'el',
  ua: 'uk',
};
const MAX_CACHE_SIZE = 2000;

const codeCache = new Map<string, string | null>();
let codesByName: Map<string, string> | undefined;

/** Maps each language's English and native name to its code. */
function buildLanguageNameMap(): Map<string, string> {
  const letters = [...'abcdefghijklmnopqrstuvwxyz'];
  const names = new Map<string, string>();
  for (const code of Intl.DisplayNames.supportedLocalesOf(letters.flatMap((a) => letters.map((b) => a + b)))) {
    for (const locale of ['en', code]) {
      const name = new Intl.DisplayNames(locale, { type: 'language' }).of(code);
      if (name) names.set(name.toLowerCase(), code);
    }
  }
  return names;
}

function parseLanguageCode(language: string): string | null {
  let word = /\p{L}+/u.exec(language.toLowerCase())?.[0] ?? '';
  if (word.length > 1 && !/^[a-z]{2,3}$/.test(word)) {
    codesByName ??= buildLanguageNameMap();
    word = codesByName.get(word) ?? '';
  }
  if (word.length < 2 || NON_LANGUAGE_CODES.has(word)) return null;
  const code = Intl.getCanonicalLocales(word)[0]?.split('-')[0] ?? word;
  return ALIASES[code] ?? code;
}

/** Returns `de` for `de-AT`, `DE_de`, `ger`, `German` or `Deutsch`. */
export function normalizeLanguageCode(language: string | null): string | null {
  if (!language) return null;
  let code = codeCache.get(language);
  if (code === undefined) {
    code = parseLanguageCode(language);
    if (codeCache.size < MAX_CACHE_SIZE && language.length < 32) codeCache.set(language, code);
  }
  return code;
}
