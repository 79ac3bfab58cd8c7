import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { replaceFile } from '../../src/common/replace-file.js';
import { merge } from '../../src/merge/index.js';
import { writeOutputFile } from '../../src/sinks/stream.js';
import { createTempDirectory } from '../support/command.js';
import { startHttpServer } from '../support/http.js';

test('replaces an empty file and its own output, and keeps one marker', async () => {
  const directory = createTempDirectory();
  const path = join(directory, 'out.xml');
  writeFileSync(path, '');
  for (const text of ['first', 'second', 'second', 'third']) await writeOutputFile(path, text);
  expect(readFileSync(path, 'utf8')).toBe('third');
  expect(readdirSync(join(directory, '.fountain'))).toHaveLength(1);
});

test("rejects a user's file, an edited output, a copy of an output and a symbolic link", async () => {
  const directory = createTempDirectory();
  const [own, edited, copy, link] = ['own', 'edited', 'copy', 'link'].map((name) => join(directory, name));
  await writeOutputFile(edited, 'output');
  const contents = { [own]: 'mine', [edited]: 'Output', [copy]: 'output' };
  for (const [path, text] of Object.entries(contents)) {
    writeFileSync(path, text);
    await expect(writeOutputFile(path, 'new')).rejects.toThrow(`${path} was not written by Fountain`);
    expect(readFileSync(path, 'utf8')).toBe(text);
  }
  symlinkSync(own, link);
  await expect(writeOutputFile(link, 'new')).rejects.toThrow('not a regular file');
});

test('rejects a file that is created during the write, and deletes the temporary file', async () => {
  const directory = createTempDirectory();
  const path = join(directory, 'out.xml');
  const write = async (tempPath) => {
    writeFileSync(tempPath, 'output');
    writeFileSync(path, 'mine');
  };
  await expect(replaceFile(path, write)).rejects.toThrow('not written by Fountain');
  expect([readFileSync(path, 'utf8'), readdirSync(join(directory, '.fountain'))]).toEqual(['mine', []]);
});

test("merge rejects a user's file before it fetches any source", async () => {
  const [out, site] = [createTempDirectory(), await startHttpServer((_, response) => response.end())];
  writeFileSync(join(out, 'index.xml'), '<rss/>');
  const merging = merge([{ url: site.url('127.0.0.1'), category: 'index' }], { out, allowPrivate: true });
  await expect(merging).rejects.toThrow('index.xml was not written by Fountain');
  expect(site.log).toEqual([]);
});
