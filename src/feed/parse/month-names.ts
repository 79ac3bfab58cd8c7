/** The month `word` of a date, and the context that may identify its language. */
export type MonthContext = {
  word: string;
  /** The other words of the date, which may include a weekday. */
  otherWords: readonly string[];
  year: number;
  day: number;
  /** The language that the feed declares. */
  language?: string;
};

/** Maps each name and abbreviation to its number: months from 1, and weekdays from 0 for Sunday. */
type LocaleNames = { language: string; months: Map<string, number>; weekdays: Map<string, number[]> };

/** If a word is ambiguous and the context does not decide, the earlier locale takes precedence. */
const LOCALES =
  `en de de-AT fr es es-PE it pt nl sv da nb id ms pl tr ru uk el cs sk hu ro bg ca gl eu hr sl sr sr-Latn bs
  mk be sq et lv lt fi is ga cy af sw fil eo az kk ka hy he ar fa ur hi bn ta th zh`.split(/\s+/);
/** Month names that older software writes and that CLDR no longer has. */
const LEGACY_MONTH_NAMES: Record<string, [string, number][]> = {
  de: [
    ['mrz', 3],
    ['maerz', 3],
  ],
};
const MIN_ABBREVIATION_LENGTH = { month: 3, weekday: 2 };
const WORD = /\p{L}[\p{L}\p{M}.]*/gu;

/** Returns the words of `text` in lower case, without accents and dots. */
export function extractWords(text: string): string[] {
  const normalized = text.normalize('NFD').toLowerCase().replaceAll('ı', 'i');
  return (normalized.match(WORD) ?? []).map((word) => word.replace(/[\u0300-\u036f.]/g, ''));
}

function getAbbreviations(name: string, minLength: number): string[] {
  const from = Math.min(minLength, name.length);
  return Array.from({ length: name.length - from + 1 }, (_, extra) => name.slice(0, from + extra));
}

function createLocaleNames(language: string, months: string[][], weekdays: string[][]): LocaleNames {
  const names: LocaleNames = { language, months: new Map(LEGACY_MONTH_NAMES[language]), weekdays: new Map() };
  const addMonths = (getForms: (name: string) => string[]) => {
    for (const [index, forms] of months.entries())
      for (const word of forms.flatMap(getForms))
        if (word && !names.months.has(word)) names.months.set(word, index + 1);
  };
  // A full name takes precedence over the abbreviation of another.
  addMonths((name) => [name]);
  addMonths((name) => getAbbreviations(name, MIN_ABBREVIATION_LENGTH.month));
  for (const [weekday, forms] of weekdays.entries()) {
    for (const word of forms.flatMap((name) => getAbbreviations(name, MIN_ABBREVIATION_LENGTH.weekday)))
      names.weekdays.set(word, [...(names.weekdays.get(word) ?? []), weekday]);
  }
  return names;
}

function readLocaleNames(locale: string): LocaleNames {
  const formatNames = (dates: number[], styles: Intl.DateTimeFormatOptions[]) => {
    const formats = styles.map(
      (style) => new Intl.DateTimeFormat(locale, { ...style, timeZone: 'UTC', calendar: 'gregory' }),
    );
    const getLongestWord = (text: string) => extractWords(text).sort((a, b) => b.length - a.length)[0] ?? [];
    return dates.map((date) => formats.flatMap((format) => getLongestWord(format.format(date))));
  };
  // Many languages decline a month's name after a day.
  const months = formatNames(
    Array.from({ length: 12 }, (_, month) => Date.UTC(2023, month)),
    [{ month: 'long' }, { month: 'short' }, { month: 'long', day: 'numeric' }, { month: 'short', day: 'numeric' }],
  );
  const weekdays = formatNames(
    Array.from({ length: 7 }, (_, weekday) => Date.UTC(2023, 0, 1 + weekday)),
    [{ weekday: 'long' }, { weekday: 'short' }],
  );
  return createLocaleNames(locale.slice(0, 3).replace('-', ''), months, weekdays);
}

/** RFC 822 requires the English names, and nearly all dates use them. */
const ENGLISH = createLocaleNames(
  'en',
  'january february march april may june july august september october november december'
    .split(' ')
    .map((name) => [name]),
  'sunday monday tuesday wednesday thursday friday saturday'.split(' ').map((name) => [name]),
);
const namesByLocale = new Map([['en', ENGLISH]]);

/** Loading a locale takes a few milliseconds, so it is done on first use and cached. */
function loadNames(locale: string): LocaleNames {
  let names = namesByLocale.get(locale);
  if (!names) {
    names = readLocaleNames(locale);
    namesByLocale.set(locale, names);
  }
  return names;
}

/**
 * Returns the month that `word` names. "lip" is June in Croatian and July in Polish: the weekday and `language` decide.
 */
export function resolveMonth({ word, otherWords, year, day, language }: MonthContext): number | undefined {
  const english = ENGLISH.months.get(word);
  const [firstWord] = otherWords;
  if (english && (firstWord === undefined || ENGLISH.weekdays.has(firstWord))) return english;
  const declared = language?.toLowerCase().split(/[-_]/)[0] ?? '';
  const conclusiveScore = firstWord === undefined ? 0 : 3;
  let best: { month: number; score: number } | undefined;
  for (const locale of LOCALES.includes(declared) ? [declared, ...LOCALES] : LOCALES) {
    const names = loadNames(locale);
    const month = names.months.get(word);
    if (!month) continue;
    const localeWeekdays = otherWords.flatMap((other) => names.weekdays.get(other) ?? []);
    const weekdays = [...localeWeekdays, ...(ENGLISH.weekdays.get(firstWord ?? '') ?? [])];
    const matchesWeekday = weekdays.includes(new Date(Date.UTC(year, month - 1, day)).getUTCDay());
    const score = 2 * Number(matchesWeekday) + Number(localeWeekdays.length > 0) + Number(names.language === declared);
    if (!best || score > best.score) best = { month, score };
    if (score >= conclusiveScore) break;
  }
  return best?.month;
}
