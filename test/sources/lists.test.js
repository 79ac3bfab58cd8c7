import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readInputs } from './read-source.js';

const [A, B] = ['https://a.example/x', 'https://b.example/7,124,99.html'];
const isUrlLike = (text) => /^\S+\.\S+$/.test(text);

const LISTS = [
  ['a plain list', `# mine\n${A}\n# https://old.example/\n\n${B}`, [A, B]],
  ['bare domains with any TLD', 'brew.sh\ndocs.rs\nintranet.corp\n127.0.0.1:81/a', null],
  ['title,url', `title,url\nAmazon.com,${A}\n"One, two","${B}"\nNone,`, [A, B]],
  ['url,count', `url,count\n${A},3`, [A]],
  ['a title above a header', `My sites;;\n;;\nName;Web site;Note\nNode.io;a.example;b.example`, ['a.example']],
  ['ranks and domains', '1,a.example\n2,brew.sh\n3,bbc.co.uk', ['a.example', 'brew.sh', 'bbc.co.uk']],
  [
    'ranks as typed',
    'The top sites of the year:\n1, brew.sh\n,\n \n2, docs.rs\n#N/A,a.example',
    ['brew.sh', 'docs.rs', 'a.example'],
  ],
  ['a titled list', 'My links\n#see old.example\n#old.example,3\nbrew.sh', ['brew.sh']],
  ['a table without a header', `A, the blog;${A};2024\n3.14\t${B}\tnotes.md\nx,${A},3`, [A, B, A]],
  ['a site and its feed', `${A}\t${A}/feed\tMr.Li`, [A, `${A}/feed`]],
  ['a title that begins with #', `name,link\n#100Days,${A}\n# old,${A}/old`, [A]],
  ['a note that spans lines', `url,note\n${A},"one\ntwo"\n${A}/2,three`, [A, `${A}/2`]],
  [
    'Markdown',
    `# Blogs\n## [One](${A})\n- [c.example](${B} "t") and **${A}/(b)**.\n- todo.md\n[more](other.md)\n[1]: ${A}/1`,
    [A, B, `${A}/(b)`, `${A}/1`],
  ],
  ['a Markdown table', `| Name | Link |\n|---|---|\n| One | <${A}> |\n| Two | [two](${B}) |`, [A, B]],
  [
    'a note',
    `See a.example, www.docs.rs (or ${A}).\nRun setup.py, read README.md and notes.txt, e.g. v1.2.\nindex.html\n` +
      'todo.md\nMail me@c.example. Done.It works: https://my_blog.b.example/!',
    ['a.example', 'www.docs.rs', A, 'https://my_blog.b.example/'],
  ],
  ['many on a line', `${A} ${A}/2, ${A}/3`, [A, `${A}/2`, `${A}/3`]],
  [
    'JSON lines',
    `{"url":"https:\\/\\/a.example\\/x","file":"a.md"}\n{"site":{"domain":"brew.sh"}}\n{"text":"see ${B}."}`,
    [A, 'brew.sh', B],
  ],
  ["a browser's JSON", JSON.stringify({ roots: [{ name: 'Amazon.com', url: A, iconUri: `${A}/icon` }] }, null, 2), [A]],
  [
    'bookmarks',
    `<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DL><p><DT><A HREF="${A}?a=1&amp;b=2" ICON_URI="${A}/i">c.example</A>` +
      `<DT><A HREF="javascript:void(0)">x</A><DT><A HREF="${B}" FEEDURL="${A}/feed">y</A></DL>`,
    [`${A}?a=1&b=2`, B, `${A}/feed`],
  ],
  [
    'XBEL with empty elements',
    `<?xml version="1.0"?><xbel><title/><bookmark href="${A}"/><bookmark href="${B}"/></xbel>`,
    [A, B],
  ],
  ['a sitemap', `<?xml version="1.0"?><urlset xmlns="http://c.example/"><url><loc>${A}</loc></url></urlset>`, [A]],
  [
    'OPML',
    `<opml><body><outline text="F"><outline xmlUrl="${A}" htmlUrl="${A}/site"/></outline><outline htmlUrl="${B}"/></body></opml>`,
    [A, B],
  ],
];

test.each(LISTS)('reads %s in any encoding, line ending and chunking', async (_name, text, links) => {
  const windows = `\ufeff${text.replaceAll('\n', '\r\n')}\r\n`;
  for (const bytes of [Buffer.from(text), gzipSync(text), Buffer.from(windows), Buffer.from(windows, 'utf16le')]) {
    const smallChunks = Array.from({ length: Math.ceil(bytes.length / 7) }, (_, n) => bytes.subarray(n * 7, n * 7 + 7));
    for (const chunks of [[bytes], smallChunks]) {
      const { urls, errors } = await readInputs([chunks]);
      expect({ urls: urls.filter(isUrlLike), errors }).toEqual({ urls: links ?? text.split('\n'), errors: [] });
    }
  }
});

test.each([
  ['Just a note about todo.md', 'no links found: no line has an http(s) URL or a domain'],
  ['<html><a href="/about">About</a>', 'no links found: the HTML or XML has no absolute http(s) URL'],
  ['<opml><body><outline text="x"/></body></opml>', 'no links found: no outline has a URL'],
  ['PK\x03\x04\0\0', 'it is not text, but a ZIP file or a spreadsheet; decompress it, or save it as CSV'],
  ['\x89PNG\r\n\x1a\n\0\0', 'it is not text; decompress it, or save it as CSV or UTF-8 text'],
  ['crawl/a.warc.wet.gz\n', 'WET files contain no links; use wat.paths.gz instead'],
])('rejects %j with its cause, and still reads the next input', async (text, cause) => {
  const { urls, errors } = await readInputs([[text], [A]]);
  expect([errors, urls.at(-1)]).toEqual([[`cannot read the input: ${cause}`], A]);
});

test('submits a slowly arriving link after comments immediately', async () => {
  async function* generateStalledInput() {
    yield* ['# one\n', '# two\n', `${A}\n`];
    await new Promise(() => {});
  }
  expect((await readInputs([generateStalledInput()], { onBatch: (_links, stop) => stop() })).urls).toEqual([A]);
});

test('reports empty input as a notice, not an error', async () => {
  expect(await readInputs([[]])).toMatchObject({ errors: [], notices: ['the input contains no links: it is empty'] });
});

test('a JSON document on one long line is read to its end', async () => {
  const links = Array.from({ length: 20_000 }, (_, n) => `${A}/${n}`);
  expect((await readInputs([[JSON.stringify(links.map((url) => ({ url })))]])).urls).toEqual(links);
});

test.each([
  ['JSON with millions of escapes', JSON.stringify({ quote: '"\\'.repeat(5e6), url: A }), [A]],
  ['a line of millions of separators', `${','.repeat(9e6)}\n${A}`, [A]],
  ['a line of millions of labels', `${'a.'.repeat(9e6)}\n${A}`, [A]],
  ['deeply nested XML', `<?xml version="1.0"?>${'<url>'.repeat(3e5)}<loc>${A}</loc> text<link>${B}`, [A, B]],
])('reads %s', async (_, text, expected) => {
  expect((await readInputs([[Buffer.from(text)]])).urls).toEqual(expected);
});
