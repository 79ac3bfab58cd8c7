import { execFileSync } from 'node:child_process';
import { gzipSync } from 'node:zlib';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { COLUMNS } from '../../src/feed/model.js';
import { loadTsvIntoPostgres } from '../../src/sinks/postgres/load.js';
import { openPostgresRowSink } from '../../src/sinks/postgres/sink.js';
import { SCHEMA } from '../../src/sinks/postgres/table.js';
import { formatTsv } from '../../src/sinks/tsv/fields.js';
import { createDatabase, describeWith, getProgramPath, getServer, startTcpProxy } from '../support/servers.js';
import { collectBatches, createFeedHref, createRow } from './row-fixtures.js';

const LATER = '2025-01-01T00:00:00.000Z';
const EDGE_CASE_ROWS = [
  createRow(1, { title: 'a\tb "c"\r\nd \\ \\n\0e', tags: ['x\0', '\ud800y', '\\'] }),
  createRow(2, { title: '\\.', subtitle: 'a\n\\.\nb', language: '\\N', exception_text: '\\.' }),
  createRow(3, { updated: '0000-01-01T00:00:00.000Z', latest_article_published: '+050000-01-01T00:00:00.000Z' }),
  createRow(4, {
    title: '',
    entry_count: 2 ** 40,
    rss_href: `${createFeedHref(4)}?${Array.from({ length: 3000 }, (_, n) => n * 7919)}`,
  }),
];

describeWith(['postgres', 'psql'], 'rows in Postgres', () => {
  let db;
  beforeEach(async () => {
    db = await createDatabase();
    return db.drop;
  });

  const selectRows = (columns = COLUMNS) => db.query(`select ${columns} from rss_feeds order by rss_href`);
  const selectTitles = async () => (await selectRows('title')).map(({ title }) => title);
  const loadRows = (rows, options) => loadTsvIntoPostgres([formatTsv(rows)], { postgres: db.url, ...options });

  async function openSink(url = db.url, options = {}) {
    const sink = await openPostgresRowSink(url, options);
    onTestFinished(() => sink.close());
    return sink;
  }

  async function startProxy(options) {
    const proxy = await startTcpProxy(getServer('postgres').port, options);
    onTestFinished(proxy.close);
    return proxy;
  }

  test('a role that cannot write tombstones still deletes the rows, and is warned once', async () => {
    await loadRows([createRow(1), createRow(2)]);
    const role = `${db.name}_writer`;
    await db.query(
      `create role ${role}; revoke create on schema public from public; grant all on rss_feeds to ${role}`,
    );
    const notices = [];
    const sink = await openPostgresRowSink(`${db.url}?options=-crole%3D${role}`, {
      onNotice: (text) => notices.push(text),
    });
    for (const index of [1, 2]) await sink.send([{ rss_href: createFeedHref(index), removedAt: Date.now() }]);
    await sink.close();
    await db.query(`drop owned by ${role}; drop role ${role}`);
    expect([await selectTitles(), notices]).toEqual([[], [expect.stringContaining('rss_feeds_removed')]]);
  });

  test('psql, load and the sink store the same rows', async () => {
    await (await openSink()).send(EDGE_CASE_ROWS);
    const sent = await selectRows();
    expect(sent).toMatchObject([
      { title: 'a b "c" d \\ \\ne', tags: ['x', 'y', '\\'] },
      { title: '\\.', subtitle: 'a \\. b', language: '\\N', exception_text: '\\.' },
      { updated: null, latest_article_published: null, fetched: new Date(createRow(3).fetched) },
      { title: null, entry_count: null, rss_href: EDGE_CASE_ROWS[3].rss_href },
    ]);
    await db.query('truncate rss_feeds');
    const copy = "copy rss_feeds from stdin with delimiter E'\\t' csv";
    execFileSync(getProgramPath('psql'), ['-Xc', copy, db.url], { input: formatTsv(EDGE_CASE_ROWS) });
    expect(await selectRows()).toEqual(sent);
    await db.query('drop table rss_feeds');
    expect(await loadRows(EDGE_CASE_ROWS)).toEqual({ read: 4, added: 4, updated: 0, rejected: 0 });
    expect(await loadRows(EDGE_CASE_ROWS)).toEqual({ read: 4, added: 0, updated: 0, rejected: 0 });
    expect(await selectRows()).toEqual(sent);
  });

  test('keeps the newer fetch, in the table and within a file', async () => {
    await loadRows([
      createRow(1, { title: 'old' }),
      createRow(2, { title: 'new', fetched: LATER }),
      createRow(3, { fetched: null }),
    ]);
    const newer = { title: 'new', fetched: LATER };
    const summary = await loadRows([
      createRow(1, newer),
      createRow(2),
      createRow(3, newer),
      createRow(4),
      createRow(4, newer),
      createRow(4, { fetched: null }),
    ]);
    expect(summary).toMatchObject({ added: 1, updated: 2 });
    expect(await selectTitles()).toEqual(['new', 'new', 'new', 'new']);
  });

  test("preserves the schema and extra columns of a user's table", async () => {
    const types = { fetched: 'timestamp', tags: 'json', status_code: 'int' };
    const columns = COLUMNS.toReversed().map((name) => `${name} ${types[name] ?? 'text'}`);
    await db.query(`create table rss_feeds (id serial, note text, ${columns})`);
    const sink = await openSink();
    await sink.send([createRow(1)]);
    await db.query("update rss_feeds set note = 'mine'");
    await sink.send([createRow(1, { title: 'new', fetched: LATER })]);
    expect(await selectRows('id, note, title, status_code')).toEqual([
      { id: 1, note: 'mine', title: 'new', status_code: 200 },
    ]);
    expect(await db.query("select from pg_indexes where tablename = 'rss_feeds'")).toEqual([]);
  });

  test.each([
    ['drop tags, drop fetched', /lacks the columns tags, fetched/],
    ['add owner text not null', /needs a default for owner/],
  ])('rejects a table altered with "%s"', async (change, message) => {
    await db.query(`${SCHEMA}; alter table rss_feeds ${change}`);
    await expect(openSink()).rejects.toThrow(message);
  });

  test('reports the rows that the table rejects, and inserts the rest', async () => {
    await db.query(`${SCHEMA}; alter table rss_feeds alter title type varchar(12), add check (entry_count > 0)`);
    const rows = [
      createRow(0),
      createRow(1, { title: 'Far too long a title' }),
      createRow(2),
      createRow(3, { entry_count: 0 }),
      createRow(4),
    ];
    expect((await (await openSink()).send(rows)).rejected).toEqual([
      { index: 1, reason: expect.stringMatching(/too long/) },
      { index: 3, reason: expect.stringMatching(/check constraint/) },
    ]);
    expect(await selectTitles()).toEqual([0, 2, 4].map((n) => createRow(n).title));
    const lines = [];
    const summary = await loadTsvIntoPostgres([formatTsv(rows), 'junk\n'], {
      postgres: db.url,
      onProblem: ({ line }) => lines.push(line),
    });
    expect([summary, lines.sort()]).toEqual([{ read: 6, added: 0, updated: 0, rejected: 3 }, [2, 4, 6]]);
  });

  test('concurrent writers create the table once and insert each feed once', async () => {
    const rows = Array.from({ length: 300 }, (_, n) => createRow(n));
    await Promise.all([1, 2, 3].flatMap(() => [openSink().then((sink) => sink.send(rows)), loadRows(rows)]));
    expect(await selectTitles()).toHaveLength(300);
    expect(await db.query("select from pg_indexes where tablename = 'rss_feeds'")).toHaveLength(1);
  });

  test('getExistingRows is empty while the checkpoint matches, and complete otherwise', async () => {
    const sink = await openSink();
    await collectBatches((await sink.getExistingRows(undefined)).hrefs);
    const { checkpoint } = await sink.send([createRow(1), createRow(2)]);
    expect(await sink.getExistingRows(checkpoint)).toMatchObject({ isComplete: false, hrefs: [] });
    await db.query('delete from rss_feeds where rss_href = $1', [createFeedHref(1)]);
    const { isComplete, hrefs } = await sink.getExistingRows(checkpoint);
    expect([isComplete, await collectBatches(hrefs)]).toEqual([true, [createFeedHref(2)]]);
  });

  test.each(['disconnect', 'stall'])('after a network %s, retried rows are stored once', async (fault) => {
    const proxy = await startProxy();
    const sink = await openSink(proxy.rewriteUrl(db.url), { timeoutMs: 2000 });
    await sink.send([createRow(1)]);
    proxy[fault]();
    expect((await sink.send([createRow(2)])).kind).toBe('unavailable');
    proxy.restore();
    expect((await sink.send([createRow(1), createRow(2)])).kind).toBe('accepted');
    expect(await selectTitles()).toHaveLength(2);
  });

  test.each(['COPY incoming', 'site1.example', 'SAVEPOINT', 'COMMIT\0'])(
    'a connection lost at %j loses nothing',
    async (text) => {
      let isFaultEnabled = false;
      const proxy = await startProxy({ shouldDisconnect: (chunk) => isFaultEnabled && chunk.includes(text) });
      const sink = await openSink(proxy.rewriteUrl(db.url));
      isFaultEnabled = true;
      expect((await sink.send([createRow(1)])).kind).toBe('unavailable');
      isFaultEnabled = false;
      expect((await sink.send([createRow(1)])).kind).toBe('accepted');
      expect(await selectTitles()).toHaveLength(1);
    },
  );

  test('a signal aborts the wait for an unresponsive server', async () => {
    const proxy = await startProxy();
    const sink = await openSink(proxy.rewriteUrl(db.url));
    proxy.stall();
    expect(await sink.send([createRow(1)], AbortSignal.timeout(50))).toEqual({
      kind: 'unavailable',
      reason: 'stopped',
    });
  });

  test.each(['stop', 'disconnect', 'read error'])('a load interrupted by a %s inserts nothing', async (fault) => {
    const proxy = await startProxy();
    const controller = new AbortController();
    async function* generateInput() {
      for (let n = 0; n < 50; n++) yield formatTsv(Array(500).fill(createRow(n)));
      if (fault === 'read error') throw new Error('read error');
      if (fault === 'disconnect') proxy.disconnect();
      else controller.abort(new Error('stop'));
      for (let n = 0; n < 50; n++) yield formatTsv(Array(500).fill(createRow(n)));
    }
    const loading = loadTsvIntoPostgres(generateInput(), {
      postgres: proxy.rewriteUrl(db.url),
      signal: controller.signal,
    });
    await expect(loading).rejects.toThrow(fault === 'disconnect' ? /Cannot use Postgres/ : fault);
    expect(await selectTitles()).toEqual([]);
  });

  test('a load whose session the server terminates fails with a clear error', async () => {
    async function* generateInput() {
      for (let n = 0; n < 100; n++) {
        if (n === 50)
          await db.query(
            "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and application_name = 'fountain'",
          );
        yield formatTsv(Array(500).fill(createRow(n)));
      }
    }
    await expect(loadTsvIntoPostgres(generateInput(), { postgres: db.url })).rejects.toThrow(/Cannot use Postgres/);
    expect(await selectTitles()).toEqual([]);
  });

  test('a load that is aborted before it begins rejects with the reason', async () => {
    await expect(loadRows([createRow(1)], { signal: AbortSignal.abort(new Error('early')) })).rejects.toThrow('early');
  });

  test('loads a gzipped file, and inserts nothing from a truncated one', async () => {
    const compressed = gzipSync(formatTsv([createRow(1), createRow(2)]));
    await expect(loadTsvIntoPostgres([compressed.subarray(0, -4)], { postgres: db.url })).rejects.toThrow(
      /Cannot read .* truncated/,
    );
    expect(await loadTsvIntoPostgres([compressed], { postgres: db.url })).toMatchObject({ added: 2 });
  });

  test("reloads a moved feed's old row only after its successor is deleted", async () => {
    const sink = await openSink();
    await sink.send([createRow(1), { ...createRow(2, { fetched: LATER }), movedFrom: createFeedHref(1) }]);
    await sink.send([{ ...createRow(3, { fetched: '2026-01-01T00:00:00.000Z' }), movedFrom: createFeedHref(2) }]);
    await loadRows([createRow(1), createRow(2)]);
    expect(await selectRows('rss_href')).toEqual([{ rss_href: createFeedHref(3) }]);
    await db.query('truncate rss_feeds');
    expect(await loadRows([createRow(1)])).toMatchObject({ added: 1 });
  });

  test('rejects a file without valid rows, and accepts an empty file', async () => {
    await expect(loadTsvIntoPostgres(['https://a.example/\n'], { postgres: db.url })).rejects.toThrow(
      /no valid row of 17 columns/,
    );
    expect(await loadTsvIntoPostgres([''], { postgres: db.url })).toEqual({
      read: 0,
      added: 0,
      updated: 0,
      rejected: 0,
    });
  });

  test('the password is in neither the id nor an error', async () => {
    const createUrlWithUser = (username) => Object.assign(new URL(db.url), { username, password: 'hunter2' }).href;
    expect((await openSink(createUrlWithUser('postgres'))).id).toBe(
      `postgres://127.0.0.1:${getServer('postgres').port}/${db.name}`,
    );
    const error = await openSink(createUrlWithUser('nobody')).catch((thrown) => thrown);
    expect(error).toMatchObject({
      name: 'FountainError',
      message: expect.stringMatching(/^Cannot use Postgres.*nobody/),
    });
    expect(error.message).not.toContain('hunter2');
  });
});
