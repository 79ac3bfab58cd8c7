import { expect, test } from 'vitest';
import { extractArticleText } from '../../src/alerts/article-text.js';
import { compilePatterns, findMatchSpans } from '../../src/alerts/java-regex/index.js';
import { createPhrasePattern } from '../../src/alerts/phrases.js';

const STORY = 'The council approved the harbour plan on Monday.';
const LINKS = '<ul><li><a href="/1">Strike</a></li><li><a href="/2">Storm</a></li><li><a href="/3">Vote</a></li></ul>';

test.for([
  [
    'landmark elements',
    `<header>Daily</header><nav>Home</nav><p>${STORY}</p><aside>Strike</aside><footer>2026</footer>`,
  ],
  ['landmark roles', `<div role="navigation">Home</div><p>${STORY}</p><div role="complementary">Strike</div>`],
  ['text outside main', `<div>Strike</div><main><p>${STORY}</p></main>`],
  ['a named box in the article', `<article>${STORY}<div class="box most-read">Strike</div></article>`],
  ['a box with a heading', `<article>${STORY}<div><h3>Most read</h3><a href="/1">Strike</a></div></article>`],
  ['an unnamed list of links', `<div>${STORY}</div><div><b>Top</b>${LINKS}</div>`],
  ['the sidebar, but not its wrapper', `<div class="has-sidebar"><p>${STORY}</p><div id="sidebar">Strike</div></div>`],
  ['teasers', `<p>${STORY}</p><aside><article>Strike</article></aside>`],
  ['a long footer', `<article>${STORY}</article><div id="footer">${'Terms. '.repeat(12)}</div>`],
])('article text omits %s', ([, html]) => expect(extractArticleText(html)).toBe(STORY));

test.for([
  ['its header', '<article><header>Harbour</header>Plan</article>', 'Harbour Plan'],
  ['its list of links', `<div class="post-content">Links${LINKS}</div>`, 'Links Strike Storm Vote'],
  ['its footnotes', '<main>Plan<aside role="doc-footnote">Source</aside></main>', 'Plan Source'],
  ['content inside an unclosed nav', '<nav><main>Plan</main>', 'Plan'],
])('article text keeps %s', ([, html, expected]) => expect(extractArticleText(html)).toBe(expected));

test('phrases match complete words, literally and in any letter case', () => {
  const source = createPhrasePattern(['art', 'C++', 'U.S.', ' city  hall ', "o'brien", 'Café', '芯片', 'AI', '$5']);
  const { pattern } = compilePatterns([source]).get(source);
  const text = 'Start Art, arts c++20 UxSx U.S. City Hall O’Brien CAFÉ cafés AI芯片厂 said $5 $50';
  const matches = findMatchSpans(pattern, text).map(({ start, end }) => text.slice(start, end));
  expect(matches).toEqual(['Art', 'c++', 'U.S.', 'City Hall', 'O’Brien', 'CAFÉ', 'AI', '芯片', '$5']);
  expect(() => createPhrasePattern([' '])).toThrow('invalid phrase');
});
