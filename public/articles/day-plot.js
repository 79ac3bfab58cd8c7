import { createElement } from '../common/dom.js';
import { formatCount, pluralize } from '../common/format.js';

/** @typedef {{ day: string, count: number }} DayCount `day` is a UTC date, such as 2026-03-01. */

const DAY_MS = 86_400_000;
const MIN_DAY_COUNT = 14;
/** A feed's old items may date back years. */
const MAX_DAY_COUNT = 92;
const DAY_FORMAT = new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeZone: 'UTC' });

/** @type {(day: string, dayCount: number) => string} */
export const addDays = (day, dayCount) => new Date(Date.parse(day) + dayCount * DAY_MS).toISOString().slice(0, 10);

/** @param {DayCount[]} days */
export const sumCounts = (days) => days.reduce((sum, { count }) => sum + count, 0);

/** @param {string} day */
const formatDay = (day) => DAY_FORMAT.format(Date.parse(day));

/**
 * Renders one column for each day up to the last of `days`. The form's date field is its keyboard equivalent.
 * @param {DayCount[]} days The days with a match, oldest first.
 * @param {string | null} selectedDay
 * @param {(day: string) => void} onSelect
 */
export function renderDayPlot(days, selectedDay, onSelect) {
  const [first, last] = [days[0], days.at(-1)];
  if (!first || !last) return undefined;
  const spannedDayCount = (Date.parse(last.day) - Date.parse(first.day)) / DAY_MS + 1;
  const dayCount = Math.min(Math.max(spannedDayCount, MIN_DAY_COUNT), MAX_DAY_COUNT);
  const startDay = addDays(last.day, 1 - dayCount);
  const counts = new Map(days.filter(({ day }) => day >= startDay).map(({ day, count }) => [day, count]));
  const maxCount = Math.max(...counts.values());
  const earlierCount = sumCounts(days.filter(({ day }) => day < startDay));
  const columns = Array.from({ length: dayCount }, (_, index) => {
    const day = addDays(startDay, index);
    const count = counts.get(day);
    if (!count) return createElement('span');
    const bar = createElement('span');
    bar.style.height = `${(count / maxCount) * 100}%`;
    const title = `${formatDay(day)}: ${pluralize(count, 'article')}`;
    const attributes = { type: 'button', tabindex: '-1', title, 'aria-pressed': String(day === selectedDay) };
    return Object.assign(createElement('button', attributes, bar), { onclick: () => onSelect(day) });
  });
  const captions = [
    formatDay(startDay) + (earlierCount > 0 ? ` (${formatCount(earlierCount)} earlier)` : ''),
    `up to ${formatCount(maxCount)} a day`,
    formatDay(last.day),
  ].map((text) => createElement('span', {}, text));
  return createElement(
    'figure',
    {},
    createElement('div', { class: 'columns' }, columns),
    createElement('figcaption', {}, captions),
  );
}
