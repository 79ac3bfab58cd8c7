import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  appendFileSync,
  existsSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { formatTsv } from '../../src/sinks/tsv/fields.js';
import { openTsvFile } from '../../src/sinks/tsv/file-sink.js';
import { createStreamRowSink } from '../../src/sinks/tsv/stream-sink.js';
import { collectBatches, createFeedHref, createRow } from './row-fixtures.js';

let path;
beforeEach(() => {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'fountain-tsv-')));
  path = join(directory, 'feeds.tsv');
  return () => rmSync(directory, { recursive: true });
});

const createTsv = (...numbers) => formatTsv(numbers.map((n) => createRow(n)));
const readContent = () => readFileSync(path, 'utf8');

async function openSink(checkpoint, name = path) {
  const sink = await openTsvFile(name);
  onTestFinished(() => sink.close());
  const existingRows = await sink.getExistingRows(checkpoint);
  const existing = { isComplete: existingRows.isComplete, hrefs: await collectBatches(existingRows.hrefs) };
  const send = async (...numbers) => (await sink.send(numbers.map((n) => createRow(n)))).checkpoint;
  return { id: sink.id, existing, checkpoint: existingRows.getCheckpoint(), send };
}

test('rows written after the stored checkpoint are reported', async () => {
  const { send } = await openSink();
  const stored = await send(1);
  const latest = await send(2, 3);
  expect(readContent()).toBe(createTsv(1, 2, 3));
  expect(await openSink(stored)).toMatchObject({
    existing: { isComplete: false, hrefs: [2, 3].map(createFeedHref) },
    checkpoint: latest,
  });
});

test.each([
  ['replaced', [3, 4]],
  ['shortened', [1]],
  ['emptied', []],
])('a file that was %s is reported in full', async (_name, numbers) => {
  const stored = await (await openSink()).send(1, 2);
  writeFileSync(path, createTsv(...numbers));
  expect((await openSink(stored)).existing).toEqual({ isComplete: true, hrefs: numbers.map(createFeedHref) });
});

test('reports an oversized row as written, and distinguishes failed rows', async () => {
  const oversizedRow = formatTsv([createRow(2, { title: 'GIANT' })]).replace('GIANT', 'x'.repeat(5_000_000));
  writeFileSync(
    path,
    formatTsv([createRow(1, { exception_class: 'HttpError' })]) + oversizedRow + oversizedRow.slice(0, -100_000),
  );
  const sink = await openTsvFile(path);
  onTestFinished(() => sink.close());
  const { hrefs, hasFailed } = await sink.getExistingRows(undefined);
  const found = [];
  for await (const batch of hrefs) found.push(...batch.map((href) => [href, hasFailed(href)]));
  expect(found).toEqual([
    [createFeedHref(1), true],
    [createFeedHref(2), false],
  ]);
  expect(readContent().endsWith(oversizedRow)).toBe(true);
});

test('a write truncated at any byte results in each row once', async () => {
  const { checkpoint } = await openSink();
  const completeBytes = Buffer.from(createTsv(1, 2));
  for (let size = 0; size <= completeBytes.length; size++) {
    writeFileSync(path, completeBytes.subarray(0, size));
    const { existing, send } = await openSink(checkpoint);
    await send(...[1, 2].filter((n) => !existing.hrefs.includes(createFeedHref(n))));
    expect(readContent()).toBe(createTsv(1, 2));
  }
});

test.each([
  ['a complete row without its newline', createTsv(1).slice(0, -1), createTsv(1, 2)],
  ['a truncated first row', createTsv(1).slice(0, 40), createTsv(2)],
  ['zeros from a power failure', `${createTsv(1)}\0\0\0\0`, createTsv(1, 2)],
  ['CRLF', createTsv(1).replace('\n', '\r\n'), createTsv(1, 2).replaceAll('\n', '\r\n')],
  [
    'a last row of two lines',
    createTsv(1).replace('Café ', 'Café\n').slice(0, -1),
    createTsv(1, 2).replace('Café ', 'Café\n'),
  ],
])('a file with %s is unchanged by opening, then appended to', async (_name, before, after) => {
  writeFileSync(path, before);
  await (await openTsvFile(path)).close();
  expect(readContent()).toBe(before);
  await (await openSink()).send(2);
  expect(readContent()).toBe(after);
});

test.each([
  ['notes', 'Dear diary'],
  ['a list of links', 'https://a.example/\nhttps://b.example/'],
  ['one link', 'https://a.example/'],
  ['another table', 'https://a.example/\t1\nhttps://b.example/\t2'],
  ['UTF-16', Buffer.from(`\ufeff${createTsv(1)}`, 'utf16le')],
])('rejects a file that contains %s, and leaves it unmodified', async (_name, before) => {
  writeFileSync(path, before);
  await expect(openSink()).rejects.toThrow(/not a UTF-8 TSV/);
  expect(readFileSync(path)).toEqual(Buffer.from(before));
});

test.each(['Dear diary', 'https://a.example/\nhttps://b.example/'])(
  'rejects a previously empty file that now contains %j',
  async (text) => {
    const { checkpoint } = await openSink();
    appendFileSync(path, text);
    await expect(openSink(checkpoint)).rejects.toThrow(/not a UTF-8 TSV/);
  },
);

test.each([
  ['moved', () => renameSync(path, `${path}.old`)],
  ['deleted', () => rmSync(path)],
  ['emptied', () => writeFileSync(path, '')],
])('a file that is %s during a run is recreated, and the next run rescans it', async (_name, modifyFile) => {
  const { send } = await openSink();
  await send(1);
  modifyFile();
  const stored = await send(2);
  expect(readContent()).toBe(createTsv(2));
  expect((await openSink(stored)).existing).toEqual({ isComplete: true, hrefs: [createFeedHref(2)] });
});

test('every path of a file has the same id', async () => {
  symlinkSync(path, `${path}.link`);
  expect((await openSink(undefined, `${path}.link`)).id).toBe(`tsv:${path}`);
});

test('reports a missing directory', async () => {
  await expect(openTsvFile(join(path, 'feeds.tsv'))).rejects.toThrow(/directory does not exist/);
});

test('rolls back a write that exceeds the file size limit', () => {
  writeFileSync(path, createTsv(1));
  const script = `
    import { openTsvFile } from '${new URL('../../dist/sinks/tsv/file-sink.js', import.meta.url)}';
    const sink = await openTsvFile(process.argv[1]);
    await sink.send(Array(500).fill(${JSON.stringify(createRow(2))})).catch((error) => console.log(error.name, error.message));`;
  const command = ['-c', 'ulimit -f 8; exec "$@"', 'sh', process.execPath, '--input-type=module', '-e', script, path];
  expect(spawnSync('sh', command, { encoding: 'utf8' }).stdout).toMatch(/^FountainError Cannot write to .*size limit/);
  expect(readContent()).toBe(createTsv(1));
});

test('a FIFO is written as a stream', async () => {
  execFileSync('mkfifo', [path]);
  const received = readFile(path, 'utf8');
  const sink = await openTsvFile(path);
  await sink.send([createRow(1)]);
  await sink.close();
  expect(await received).toBe(createTsv(1));
});

test.runIf(existsSync('/dev/full'))('reports a full disk', async () => {
  await expect((await openSink(undefined, '/dev/full')).send(1)).rejects.toThrow(
    'Cannot write to /dev/full: the disk is full.',
  );
});

test('reports a closed pipe', async () => {
  const reader = spawn('sh', ['-c', 'exec <&-; echo closed; exec sleep 5']);
  onTestFinished(() => reader.kill());
  await once(reader.stdout, 'data');
  await expect(createStreamRowSink(reader.stdin).send([createRow(1)])).rejects.toThrow(
    'Cannot write to stdout: the pipe was closed.',
  );
});
