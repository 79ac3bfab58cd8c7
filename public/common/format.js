const LANGUAGE_NAMES = new Intl.DisplayNames('en', { type: 'language' });
const RELATIVE_TIME_FORMAT = new Intl.RelativeTimeFormat('en');
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNIT_SECONDS = [
  ['year', 31_536_000],
  ['month', 2_592_000],
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
];

/** @param {number} number */
export const formatCount = (number) => Math.round(number).toLocaleString('en');

/** @type {(number: number, noun: string) => string} */
export const pluralize = (number, noun) => `${formatCount(number)} ${noun}${number === 1 ? '' : 's'}`;

/** @param {string} code */
export function getLanguageName(code) {
  if (code === 'unknown') return 'Unknown';
  return (/^[a-z]{2,3}(?:-[a-z]{2})?$/i.test(code) && LANGUAGE_NAMES.of(code)) || code;
}

/** @param {string | number} time */
export function formatRelativeTime(time) {
  const seconds = (Date.now() - new Date(time).getTime()) / 1000;
  const unit = UNIT_SECONDS.find(([, unitSeconds]) => seconds >= unitSeconds);
  return unit ? RELATIVE_TIME_FORMAT.format(-Math.floor(seconds / unit[1]), unit[0]) : 'just now';
}

/** @param {unknown} error */
export function formatError(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, '.');
}
