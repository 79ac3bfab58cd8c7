import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const ROOT = new URL('../../', import.meta.url);
const manualPages = readdirSync(new URL('docs', ROOT), { recursive: true }).filter((name) => name.endsWith('.md'));
const PAGES = ['README.md', 'CHANGELOG.md', ...manualPages.map((name) => `docs/${name}`)];

const readProse = (url) => readFileSync(url, 'utf8').replace(/```.*?```/gs, '');
const createAnchor = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');
const readAnchors = (url) =>
  Array.from(readProse(url).matchAll(/^#+ (.*)/gm), ([, heading]) => `#${createAnchor(heading)}`);

test.each(PAGES)('the links in %s resolve', (page) => {
  const base = new URL(page, ROOT);
  const links = Array.from(
    readProse(base)
      .replace(/`.*?`/g, '')
      .matchAll(/\]\(([^\s)]+)\)/g),
    ([, href]) => new URL(href, base),
  );
  const broken = links.filter(
    (link) => link.protocol === 'file:' && (!existsSync(link) || (link.hash && !readAnchors(link).includes(link.hash))),
  );
  expect(broken.map(({ href }) => href.replace(ROOT.href, ''))).toEqual([]);
});

test('the README lists every page of the manual', () => {
  const readme = readProse(new URL('README.md', ROOT));
  expect(manualPages.filter((name) => !readme.includes(`(docs/${name})`))).toEqual([]);
});
