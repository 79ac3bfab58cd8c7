// The package as a user installs it. Its dependencies are symlinked from this checkout, so nothing is downloaded.
import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import * as library from '../src/index.js';
import { createTempDirectory } from './support/command.js';
import { createFeedLinkTag, createHtmlResponse, createRssResponse, startMockWeb } from './support/mock-web.js';

const ROOT = join(import.meta.dirname, '..');
const runFile = promisify(execFile);

const CONSUMER_SOURCE = `
import { crawl, type FeedRow } from 'feed-fountain';

const onRow = (row: FeedRow) => console.log(row.rss_href);
await crawl({ links: ['http://blog.example/'], stateDir: 'state', allowPrivate: true, onRow });
// @ts-expect-error The option has a type other than any.
export const crawlWithInvalidOption = () => crawl({ maxFeeds: 'many' });
`;
const COMPILER_OPTIONS = { strict: true, skipLibCheck: false, module: 'nodenext', lib: ['esnext'], types: ['node'] };

/** Installs the packed tarball into `projectDirectory`, and returns the package's directory. */
async function installPackage(projectDirectory) {
  const packageDirectory = join(projectDirectory, 'node_modules/feed-fountain');
  mkdirSync(packageDirectory, { recursive: true });
  // `prepare` would also rewrite the JavaScript in dist/, which other tests are running.
  await runFile('npm', ['run', 'build:types'], { cwd: ROOT });
  await runFile('npm', ['pack', '--ignore-scripts', '--pack-destination', projectDirectory], { cwd: ROOT });
  const tarball = readdirSync(projectDirectory).find((name) => name.endsWith('.tgz'));
  await runFile('tar', ['-xzf', tarball, '-C', packageDirectory, '--strip-components=1'], { cwd: projectDirectory });
  const { dependencies } = JSON.parse(readFileSync(join(packageDirectory, 'package.json'), 'utf8'));
  for (const name of [...Object.keys(dependencies), '@types/node']) {
    const link = join(projectDirectory, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', name), link);
  }
  return packageDirectory;
}

test('the package exports only names that the user docs show', () => {
  const pages = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));
  const docs = pages.map((name) => readFileSync(join(ROOT, 'docs', name), 'utf8')).join('\n');
  expect(Object.keys(library).filter((name) => !new RegExp(`[\`{,] ?${name}\\b`).test(docs))).toEqual([]);
});

test('the installed package passes tsc without skipLibCheck, and runs a crawl', { timeout: 120_000 }, async () => {
  const cwd = createTempDirectory();
  const declarations = readFileSync(join(await installPackage(cwd), 'dist/index.d.ts'), 'utf8');
  const imports = Array.from(declarations.matchAll(/(?:from |import\(?\s*)"(?!node:)(.+?)"/g), ([, name]) => name);
  // docs/merging.md gives channels a cheerio document.
  expect(imports).toEqual(['cheerio/slim']);

  writeFileSync(join(cwd, 'main.mts'), CONSUMER_SOURCE);
  writeFileSync(join(cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions: COMPILER_OPTIONS, files: ['main.mts'] }));
  const compilation = await runFile(join(ROOT, 'node_modules/.bin/tsc'), [], { cwd }).catch((error) => error);
  expect(compilation).toEqual({ stdout: '', stderr: '' });

  const web = await startMockWeb({
    'http://blog.example/': createHtmlResponse(createFeedLinkTag('/feed')),
    'http://blog.example/feed': createRssResponse('Blog'),
  });
  const { stdout } = await runFile(process.execPath, ['main.mjs'], { cwd, env: { ...process.env, ...web.env } });
  expect(stdout).toBe('http://blog.example/feed\n');
});
