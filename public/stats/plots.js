import { createElement, createSvgElement } from '../common/dom.js';
import { formatCount, formatRelativeTime, pluralize } from '../common/format.js';

const SIZE = { width: 300, height: 80 };

/**
 * Renders a table of names and counts, with a bar for each.
 * @param {[string, number][]} entries
 */
export function renderBarPlot(entries) {
  const maxValue = Math.max(0, ...entries.map(([, value]) => value));
  if (maxValue === 0) return createElement('p', { class: 'notes' }, 'None');
  const rows = entries.map(([name, value]) => {
    const bar = createElement('span', { class: 'bar' });
    bar.style.width = `${(value / maxValue) * 100}%`;
    const cells = [createElement('td', {}, bar), createElement('td', {}, formatCount(value))];
    return createElement('tr', {}, createElement('th', { scope: 'row' }, name), cells);
  });
  return createElement('table', { class: 'bars' }, rows);
}

/** @param {{ at: string, feeds: number }[]} points */
export function renderGrowthPlot(points) {
  const { width, height } = SIZE;
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last) return undefined;
  const line = points
    .map(
      ({ feeds }, index) => `${(index / (points.length - 1)) * width},${height - (feeds / (last.feeds || 1)) * height}`,
    )
    .join(' ');
  const label = `From ${formatCount(first.feeds)} ${formatRelativeTime(first.at)} to ${pluralize(last.feeds, 'feed')} now`;
  return createElement(
    'figure',
    {},
    createSvgElement(
      'svg',
      { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': label },
      createSvgElement('polygon', { points: `0,${height} ${line} ${width},${height}` }),
      createSvgElement('polyline', { points: line }),
    ),
    createElement(
      'figcaption',
      {},
      createElement('span', {}, formatRelativeTime(first.at)),
      createElement('span', {}, `now ${formatCount(last.feeds)}`),
    ),
  );
}
