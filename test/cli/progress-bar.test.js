import { expect, test } from 'vitest';
import { ProgressBar } from '../../src/cli/reporters/progress-bar.js';

test('the bar counts links as done once they have left the backlog', () => {
  const bar = new ProgressBar();
  expect(bar.render({ links: 5, backlog: 5, updatedAt: 0 })).toBeUndefined();
  expect(bar.render({ shareRead: 1, links: 1000, backlog: 1000, updatedAt: 0 })).toBe('[----------] 0%');
  expect(bar.render({ shareRead: 1, links: 1000, backlog: 750, updatedAt: 100_000 })).toBe(
    '[##--------] 25%, 5 min left',
  );
  expect(new ProgressBar().render({ shareRead: 0.5, links: 9, updatedAt: 0 })).toBe('[#####-----] 50%');
});

test("the time left is that of the slowest site's queue, if that is longer", () => {
  const bar = new ProgressBar();
  bar.render({ shareRead: 1, links: 1000, backlog: 1000, updatedAt: 0 });
  const slowestSite = { site: 'blogs.example', taskCount: 100, msLeft: 240_000 };
  expect(bar.render({ shareRead: 1, links: 1000, backlog: 100, updatedAt: 9000 }, slowestSite)).toBe(
    '[#########-] 90%, 4 min left (100 queued for blogs.example)',
  );
});
