import { readDataFile } from '../../common/package-files.js';
import { MINUTE, SECOND } from '../../common/time.js';
import { extractWords, resolveMonth } from './month-names.js';

type CalendarDate = [year: number, month: number, day: number];

const MAX_LENGTH = 100;
/** The maximum number of words before or after the day, because each is looked up in every locale. */
const MAX_WORDS = 4;
const END_OF_9999 = Date.UTC(10000, 0) - 1;
const ZONES = new Map(Object.entries(readDataFile<Record<string, string>>('zones')));

// The two formats that nearly all feeds use, restricted so that Date.parse is independent of the local time zone. Days
// that may not exist are excluded, because Date.parse rolls 31 February over into March.
const STRICT_RFC_822 =
  /^[A-Z][a-z]{2}, (?!(?:29|3\d) Feb|31 (?:Apr|Jun|Sep|Nov))(?:[0-2]?\d|3[01]) (?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec) 2\d{3} \d\d:\d\d:\d\d (?:GMT|UTC|[ECMP][SD]T|[+-][01]\d[0-5]\d)$/;
const STRICT_ISO =
  /^2\d{3}-(?!02-(?:29|3)|(?:0[469]|11)-31)\d\d-(?:[0-2]\d|3[01])T\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-][01]\d:\d\d)$/;

const EPOCH_TIMESTAMP = /^\d{9,10}(\d{3})?$/;
const COMPACT = /^(\d{4})(\d\d)(\d\d)(?:T?(\d\d):?(\d\d):?(\d\d)?)?(?!\d)/;
const DOTTED_TIME = /(?<=\d{4},? )(\d\d?)\.(\d\d)(?:\.(\d\d))?(?![\d.])/;
const IANA_TIME_ZONE = /\b[A-Z][a-z]+(?:\/[A-Z][A-Za-z_-]+)+/;
const TIME =
  /(?<!\d)(\d\d?)[:h](\d\d?)(?::(\d\d?)(?:[.,](\d+))?)?(?!\d)(?:\s*([ap])\.?m\b\.?)?|(?<!\d)(\d\d?)\s*([ap])m\b/i;
const OFFSET = /^[\sa-z]*([+-])\s?(\d\d?):?(\d\d)?(?![\d-])/i;
const YEAR_FIRST = /(?<!\d)(\d{4})\s?[-/.年년]\s?(\d\d?)(?:\s?[-/.月월]\s?(\d\d?))?(?!\d)/;
const YEAR_LAST = /(?<!\d)(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)/;
/** Chinese, Japanese, Korean and Vietnamese number their months, and Vietnamese its weekdays too. */
const NUMBERED_MONTH = /(?<!\d)(\d\d?) ?[月월]|(?<=\d )(?:tháng|thg|th) ?(\d\d?)(?!\d)/i;
const NUMBERED_WEEKDAY = /^\p{L}+ ?\d,/u;
/** Words between the day and the year that are not a month, such as the "th" in "March 5th, 2024". */
const FILLER_WORDS = /^(?:st|nd|rd|th)\b|\b(?:at|of)\b/gi;
/** Matches the zone in "Tue Mar 04 10:15:00 IST 2014", which would otherwise be parsed as the month. */
const ZONE_BEFORE_YEAR = /^\s*[A-Za-z/_]+(?=\s+\d{4}$)/;
const ARABIC_DIGIT = /[\u0660-\u0669\u06f0-\u06f9]/g;
const THAI = /[\u0e01-\u0e5b]/;
const BUDDHIST_YEAR = /\b25\d\d\b/;
const BUDDHIST_ERA_OFFSET = 543;

/**
 * Parses `text` leniently. The default zone is UTC. Returns undefined for a date before 1970 or after 9999. `language`
 * only disambiguates a word that names different months in different languages.
 */
export function parseDate(text: string | undefined, language?: string): Date | undefined {
  const input = text?.trim();
  if (!input || input.length > MAX_LENGTH) return undefined;
  const isStrict = STRICT_RFC_822.test(input) || STRICT_ISO.test(input);
  const time = (isStrict && Date.parse(input)) || parseLenientTime(input, language);
  return time >= 0 && time <= END_OF_9999 ? new Date(time) : undefined;
}

/** Returns epoch milliseconds, or NaN. */
function parseLenientTime(input: string, language: string | undefined): number {
  if (EPOCH_TIMESTAMP.test(input)) return Number(input) * (input.length > 10 ? 1 : SECOND);
  const text = input
    .replace('−', '-')
    .replace(ARABIC_DIGIT, (digit) => String(digit.charCodeAt(0) % 16))
    .replace(BUDDHIST_YEAR, (year) => (THAI.test(input) ? String(Number(year) - BUDDHIST_ERA_OFFSET) : year))
    .replace(COMPACT, (_, y, m, d, hour = 0, minute = 0, second = 0) => `${y}-${m}-${d} ${hour}:${minute}:${second}`)
    .replace(DOTTED_TIME, (time) => time.replaceAll('.', ':'));
  const timeMatch = TIME.exec(text);
  if (!timeMatch) return getStartOfDay(parseCalendarDate(text, language));
  const after = text.slice(timeMatch.index + timeMatch[0].length);
  const day = parseCalendarDate(
    `${text.slice(0, timeMatch.index)} ${after.replace(OFFSET, '').replace(ZONE_BEFORE_YEAR, '')}`,
    language,
  );
  const localTime = getStartOfDay(day) + getMsSinceMidnight(timeMatch);
  const timeZone = OFFSET.test(after) ? undefined : IANA_TIME_ZONE.exec(after)?.[0];
  if (!timeZone) return localTime - parseOffsetMinutes(after) * MINUTE;
  // The offset depends on the instant, so it is computed from an approximation first.
  const approximateTime = localTime - getTimeZoneOffsetMinutes(timeZone, localTime) * MINUTE;
  return localTime - getTimeZoneOffsetMinutes(timeZone, approximateTime) * MINUTE;
}

function getMsSinceMidnight(timeMatch: RegExpExecArray): number {
  const [, hours = timeMatch[6], minutes = 0, seconds = 0, fraction = '', meridiem = timeMatch[7]] = timeMatch;
  let hour = Number(hours);
  if (meridiem && hour <= 12) hour = (hour % 12) + (meridiem.toLowerCase() === 'p' ? 12 : 0);
  if (hour > 24 || Number(minutes) > 59 || Number(seconds) > 60) return Number.NaN;
  const milliseconds = Number(fraction.slice(0, 3).padEnd(3, '0'));
  return (hour * 60 + Number(minutes)) * MINUTE + Number(seconds) * SECOND + milliseconds;
}

function parseOffsetMinutes(textAfterTime: string): number {
  const name = /[a-z]+/i.exec(textAfterTime)?.[0].toUpperCase() ?? '';
  const [, sign, hours = 0, minutes = 0] = OFFSET.exec(textAfterTime) ?? OFFSET.exec(ZONES.get(name) ?? '') ?? [];
  return Number(hours) > 23 ? 0 : (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

const timeZoneFormats = new Map<string, Intl.DateTimeFormat | undefined>();

/** Returns the UTC offset of `timeZone`, such as `Europe/Berlin`, at `time`, or 0 if the zone is unknown. */
function getTimeZoneOffsetMinutes(timeZone: string, time: number): number {
  if (timeZoneFormats.size === 0)
    for (const name of Intl.supportedValuesOf('timeZone')) timeZoneFormats.set(name, undefined);
  if (!timeZoneFormats.has(timeZone) || Number.isNaN(time)) return 0;
  const format =
    timeZoneFormats.get(timeZone) ?? new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  timeZoneFormats.set(timeZone, format);
  return parseOffsetMinutes(format.format(time).split(' ').at(-1) ?? '');
}

function getStartOfDay(date: CalendarDate | undefined): number {
  if (!date) return Number.NaN;
  const [year, month, day] = date;
  const time = Date.UTC(year, month - 1, day);
  const exists = year >= 1969 && month >= 1 && month <= 12 && day >= 1 && time < Date.UTC(year, month);
  return exists ? time : Number.NaN;
}

function parseCalendarDate(text: string, language: string | undefined): CalendarDate | undefined {
  const iso = YEAR_FIRST.exec(text);
  if (iso) return [Number(iso[1]), Number(iso[2]), Number(iso[3] ?? 1)];
  const numeric = YEAR_LAST.exec(text);
  if (numeric) {
    const [first, second, year] = [Number(numeric[1]), Number(numeric[3]), expandYear(numeric[4] ?? '')];
    // If both orders are valid, slashes mean month first.
    const isMonthFirst = second > 12 || (numeric[2] === '/' && first <= 12);
    return isMonthFirst ? [year, first, second] : [year, second, first];
  }
  return /^\d{4}$/.test(text) ? [Number(text), 1, 1] : parseDateWithMonthName(text, language);
}

/** The month is between the first two numbers, or directly before them. Any other word may be a weekday. */
function parseDateWithMonthName(text: string, language: string | undefined): CalendarDate | undefined {
  const numbered = NUMBERED_MONTH.exec(text);
  const rest = numbered ? text.replace(numbered[0], ' ').replace(NUMBERED_WEEKDAY, '') : text;
  const [before = '', first = '', between = '', second] = rest.split(/(\d+)/);
  const isYearFirst = first.length === 4;
  if (!isYearFirst && !second) return undefined;
  const [year, day] = isYearFirst ? [Number(first), Number(second ?? 1)] : [expandYear(second ?? ''), Number(first)];
  if (numbered) return [year, Number(numbered[1] ?? numbered[2]), day];
  const leading = extractWords(before);
  const inner = extractWords(between.replace(FILLER_WORDS, ''));
  if (inner.length > MAX_WORDS || leading.length > MAX_WORDS) return undefined;
  // In "mar, 05 xyz 2024" the month is unknown, and "mar" is a Tuesday.
  const [candidates, otherWords] = inner.length > 0 ? [inner, leading] : [leading.slice(-1), leading.slice(0, -1)];
  for (const word of candidates.toReversed()) {
    const month = resolveMonth({ word, otherWords, year, day, language });
    if (month) return [year, month, day];
  }
  return undefined;
}

function expandYear(digits: string): number {
  const year = Number(digits);
  return digits.length === 2 ? year + (year < 69 ? 2000 : 1900) : year;
}
