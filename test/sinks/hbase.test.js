import { expect, onTestFinished, test } from 'vitest';
import { UsageError } from '../../src/common/errors.js';
import { openHbaseSink } from '../../src/sinks/hbase.js';
import { createUniqueName, describeWith, getServer, scanTable, startTcpProxy } from '../support/servers.js';

const ACCEPTED = { kind: 'accepted' };
const createRow = (key, text = key) => ({ key, cells: { text } });

async function openSink(settings) {
  const sink = await openHbaseSink({ family: 'f', ...settings, url: settings.url ?? getServer('hbase').url }, (r) => r);
  onTestFinished(() => sink.close());
  return sink;
}

const dropTable = (table) => fetch(`${getServer('hbase').url}${table}/schema`, { method: 'DELETE' });

function createTableName() {
  const table = createUniqueName();
  onTestFinished(() => dropTable(table));
  return table;
}

test.each([
  [{ url: 'localhost:8080', table: 't' }],
  [{ url: 'http://127.0.0.1:1', table: 'a/b' }],
  [{ url: 'http://127.0.0.1:1', table: 't', family: 'f:x' }],
])('%j is a usage error', async (settings) => {
  await expect(openSink(settings)).rejects.toThrow(UsageError);
});

describeWith('hbase', 'the HBase sink', () => {
  test('creates the table, and stores a row sent twice once', async () => {
    const table = createTableName();
    const rows = [{ key: 'a/é?*', cells: { title: '日本語 "🎉"\n', 'x:y': '' } }, createRow('b')];
    expect(await (await openSink({ table })).send(rows)).toEqual(ACCEPTED);
    expect(await (await openSink({ table })).send(rows)).toEqual(ACCEPTED);
    expect(await scanTable(table)).toEqual({
      'a/é?*': { 'f:title': '日本語 "🎉"\n', 'f:x:y': '' },
      b: { 'f:text': 'b' },
    });
  });

  test('reports a missing column family or namespace', async () => {
    const table = createTableName();
    await openSink({ table });
    await expect(openSink({ table, family: 'other' })).rejects.toThrow('no column family "other". It has: f.');
    await expect(openSink({ table: 'absent:t' })).rejects.toThrow('no namespace absent');
  });

  test('rejects an oversized cell and a row without cells, and delivers the rest', async () => {
    const table = createTableName();
    const rows = [
      createRow('a'),
      createRow('huge', 'x'.repeat(11_000_000)),
      createRow('b'),
      { key: 'bare', cells: {} },
      createRow('c'),
    ];
    expect((await (await openSink({ table })).send(rows)).rejected).toEqual([
      { index: 1, reason: expect.stringContaining('too large') },
      { index: 3, reason: expect.stringContaining('No columns') },
    ]);
    expect(Object.keys(await scanTable(table))).toEqual(['a', 'b', 'c']);
  });

  test('recovers from an outage at startup or later', async () => {
    const table = createTableName();
    const proxy = await startTcpProxy(getServer('hbase').port);
    onTestFinished(proxy.close);
    proxy.disconnect();
    const sink = await openSink({ table, url: `http://user:hunter2@127.0.0.1:${proxy.port}` });
    expect(sink.id).toBe(`hbase http://127.0.0.1:${proxy.port}/${table} f`);
    for (const key of ['a', 'b']) {
      proxy.disconnect();
      expect((await sink.send([createRow(key)])).kind).toBe('unavailable');
      proxy.restore();
      expect(await sink.send([createRow(key)])).toEqual(ACCEPTED);
    }
    expect(Object.keys(await scanTable(table))).toEqual(['a', 'b']);
  });

  test('recreates a dropped table', async () => {
    const table = createTableName();
    const sink = await openSink({ table });
    await dropTable(table);
    expect((await sink.send([createRow('a')])).kind).toBe('unavailable');
    expect(await sink.send([createRow('a')])).toEqual(ACCEPTED);
    expect(Object.keys(await scanTable(table))).toEqual(['a']);
  });
});
