import { describe, expect, test } from 'vitest';
import { PAGE_RETRY_POLICY } from '../../src/alerts/entry-handler.js';
import { createMatchExcerpts } from '../../src/alerts/report.js';
import { parseRules } from '../../src/alerts/rules.js';
import { extractVisibleText } from '../../src/alerts/visible-text.js';
import { DAY, HOUR, MINUTE } from '../../src/common/time.js';
import { parseOpml } from '../../src/feed/opml/opml-parser.js';
import { createPermanentFailure, createStatusFailure } from '../../src/http/failure.js';
import { createDeferred } from '../../src/http/fetch-result.js';
import { getArticleRetryTime } from '../../src/polling/fetch-article.js';

test.each([
  ['block elements separate words', '<p>one</p><div>two<br>three</div><table><td>4<td>5</table>', 'one two three 4 5'],
  ['inline elements do not', 'Ha<b>sk</b><span>ell</span> Ja&shy;va', 'Haskell Java'],
  ['entities', 'a&nbsp;&lt;b&gt; &amp;lt;', 'a <b> &lt;'],
  ['the head', '<head><title>a</title><style>b</style><meta content="c"><p>d', 'd'],
  ['scripts', '<script>a</script><noscript>b</noscript><template><p>c</p></template><!-- d -->e', 'e'],
  ['hidden elements', '<p hidden>a</p><p style="color:red;DISPLAY: none">b<i>c</i></p><dialog>d</dialog>e', 'e'],
  ['a body that is hidden until a script runs', '<body style="visibility:hidden">a</body>', 'a'],
  ['deep nesting', `${'<div>'.repeat(300_000)}a<script>b</script><p>c`, 'a c'],
  ['many self-closing svg elements', `${'<svg/>'.repeat(500_000)}a`, 'a'],
])('visible text: %s', (_, html, expected) => expect(extractVisibleText(html)).toBe(expected));

describe('context', () => {
  const getExcerpt = (before, after) =>
    createMatchExcerpts('page', `${before}X${after}`, [{ start: before.length, end: before.length + 1 }])[0];
  test('is truncated at word boundaries', () => {
    const { before, after } = getExcerpt('seventeen '.repeat(20), ' eighteen'.repeat(20));
    expect([before, after]).toEqual([`…${'seventeen '.repeat(5)}`, `${' eighteen'.repeat(6)}…`]);
  });
  test('splits no surrogate pair', () => {
    const { before, after } = getExcerpt(`${'😀'.repeat(50)}a`, `a${'😀'.repeat(50)}`);
    expect([before.isWellFormed(), after.isWellFormed()]).toEqual([true, true]);
  });
  test('an empty match counts only when there is no other', () => {
    const empty = { start: 0, end: 0 };
    expect(createMatchExcerpts('title', 'ab', [empty])).toEqual([
      { where: 'title', before: '', text: '', after: 'ab' },
    ]);
    expect(createMatchExcerpts('title', 'ab', [empty, { start: 1, end: 2 }])).toMatchObject([{ text: 'b' }]);
  });
});

describe('outlines', () => {
  const parseOutline = (attributes) =>
    parseRules(parseOpml(Buffer.from(`<opml><body><outline ${attributes}/></body></opml>`)));
  test.each([
    ['url="http://a.org/" pattern="a"', { url: 'http://a.org/', intervalMs: MINUTE, attribute: 'url' }],
    [
      'htmlUrl="http://a.org/" xmlUrl="http://b.org/" pattern="a" interval=" 20 "',
      { url: 'http://b.org/', intervalMs: 20_000, attribute: 'xmlurl' },
    ],
    ['url="http://a.org/" text="b" title="c" pattern="(?&lt;=a) "', { name: 'c', pattern: { source: '(?<=a) ' } }],
  ])('%s', (attributes, expected) => {
    const { rules, notices } = parseOutline(attributes);
    expect([[...rules.values()], notices]).toMatchObject([[expected], []]);
  });
  test.each([
    ['url="http://a.org/" pattern=""', 0, 'outline a.org (line 1) is skipped: it has no pattern'],
    ['url="file:///a" pattern="a"', 0, 'no http(s) URL'],
    ['url="http://a.org/" pattern="a" interval="5m"', 1, 'the interval "5m"'],
    ['url="http://a.org/" pattern="a" interval="0"', 1, 'the interval "0"'],
  ])('%s gets a notice', (attributes, count, notice) => {
    const { rules, notices } = parseOutline(attributes);
    expect([rules.size, notices]).toEqual([count, [expect.stringContaining(notice)]]);
  });
});

test.each([
  ['a first 503', createStatusFailure(503), 1, 0, MINUTE],
  ['a twentieth 503', createStatusFailure(503), 20, 2 * DAY, 6 * HOUR],
  ['a 503 after three days', createStatusFailure(503), 20, 3 * DAY, undefined],
  ['Retry-After', { ...createStatusFailure(429), retryAt: DAY }, 1, 0, DAY],
  ['a second 404', createStatusFailure(404), 2, 0, 2 * MINUTE],
  ['a fifth 404', createStatusFailure(404), 5, 0, undefined],
  ['a Retry-After of a week', { ...createStatusFailure(429), retryAt: 7 * DAY }, 1, 0, undefined],
  ['a host backoff', createDeferred(HOUR, ''), 0, DAY, HOUR],
  ['three days of host backoff', createDeferred(HOUR, ''), 0, 3 * DAY, undefined],
  ['three days without a network', createDeferred(HOUR, '', { isLocalFailure: true }), 0, 3 * DAY, HOUR],
  ['robots.txt', createPermanentFailure('RobotsDisallowed', ''), 1, 0, undefined],
])('the retry time of a page after %s', (_, failure, attempts, ageMs, expected) => {
  expect(getArticleRetryTime(failure, attempts, ageMs, PAGE_RETRY_POLICY, 0)).toBe(expected);
});
