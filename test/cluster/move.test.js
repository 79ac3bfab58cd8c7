import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startServer } from '../../dist/server/serve.js';
import { getOwnerToken } from '../../src/store/owner-token.js';
import { addToOutbox } from '../../src/store/queue/outbox.js';
import { withStore } from '../../src/store/store.js';
import { createTempDirectory, runFountain } from '../support/command.js';
import { createFeedLinkTag, createHtmlResponse, createRssResponse, startMockWeb } from '../support/mock-web.js';
import { createDatabase, describeWith } from '../support/servers.js';

const SPECIAL_CHARACTERS = 'tab\t line\r\n back\\slash \\N \\. “café” 🦋';
const withSqlite = (stateDir, callback) => withStore({ stateDir }, ({ engine }) => callback(engine.sqlite));

describeWith('postgres', 'move', () => {
  async function setUp() {
    const database = await createDatabase();
    onTestFinished(database.drop);
    const stateDir = createTempDirectory();
    const [from, to] = [
      ['--state-dir', stateDir],
      ['--store', database.url],
    ];
    return { database, stateDir, from, to, move: () => runFountain(['move', ...from, ...to]) };
  }

  test('copies every row of every table, and commands resume from the new store', async () => {
    const { database, stateDir, from, to, move } = await setUp();
    const web = await startMockWeb({
      'http://a.example/': createHtmlResponse(createFeedLinkTag('/feed')),
      'http://a.example/feed': createRssResponse('Garden notes'),
      'http://b.example/feed': createRssResponse('Kitchen notes'),
    });
    const run = (args, input) => runFountain([...args, ...web.flags], { env: web.env, input });
    const file = join(stateDir, 'feeds.tsv');
    await run(['crawl', file, ...from], 'http://a.example/');
    await run(['add', 'http://b.example/feed', ...from]);
    expect((await run(['process', '--once', ...from])).stdout).toContain('Kitchen');
    const found = await runFountain(['export', '--search', 'garden', ...from]);
    expect(found.stdout).toContain('Garden');
    const tables = await withSqlite(stateDir, (sqlite) => {
      sqlite
        .prepare("insert into outbox (id, output, payload) values (40, 'x', ?), (41, 'x', '')")
        .run(SPECIAL_CHARACTERS);
      sqlite.exec('delete from outbox where id = 41');
      const names = sqlite
        .prepare("select name from sqlite_schema where type = 'table'")
        .all()
        .map(({ name }) => name);
      const tableNames = names.filter((name) => !/^(?:sqlite_|feed_search|archive_search)/.test(name));
      return tableNames.map((name) => [name, sqlite.prepare(`select * from ${name}`).all()]);
    });
    const queryIndexes = () => database.query("select indexdef from pg_indexes where schemaname = 'public' order by 1");
    await withStore({ store: database.url }, async () => {});
    const indexesBefore = await queryIndexes();

    expect(await move()).toMatchObject({ code: 0, stderr: expect.stringContaining('1 feeds') });
    expect(await queryIndexes()).toEqual(indexesBefore);
    await withStore({ store: database.url }, async (store) => {
      for (const [name, rows] of tables) {
        expect(new Set(await store.db.selectFrom(name).selectAll().execute()), name).toEqual(new Set(rows));
      }
      await addToOutbox(store.db, 'y', ['new']);
    });
    expect(await database.query("select id::int from outbox where output = 'y'")).toEqual([{ id: 42 }]);
    expect((await runFountain(['export', '--search', 'garden', ...to])).stdout).toBe(found.stdout);
    expect(await run(['process', '--once', ...to])).toMatchObject({ code: 0, stdout: '' });
    web.requests.length = 0;
    expect((await run(['crawl', file, ...to], 'http://a.example/')).stderr).toMatch(
      /^0 feeds from 1 link and 0 requests/,
    );

    expect(await move()).toMatchObject({ code: 1, stderr: expect.stringContaining('already contains data') });
  });

  test('accepts a database that has only been served, and keeps the owner token of the moved store', async () => {
    const { database, stateDir, move } = await setUp();
    const readToken = (options) => withStore(options, (store) => store.execute(getOwnerToken));
    const token = await readToken({ stateDir });
    const server = await startServer({ store: database.url, port: 0, model: 'none' });
    onTestFinished(server.close);
    expect((await fetch(new URL('/api/new.xml', server.url))).status).toBe(200);
    await server.close();
    expect(await move()).toMatchObject({ code: 0 });
    expect(await readToken({ store: database.url })).toBe(token);
  });

  test('moves nothing if one table fails', async () => {
    const { database, stateDir, move } = await setUp();
    await withSqlite(stateDir, (sqlite) =>
      sqlite.exec("insert into sent values ('x', 'y'); insert into pauses values ('a.example', 'no number')"),
    );
    expect(await move()).toMatchObject({ code: 1, stderr: expect.stringContaining('nothing was moved') });
    expect(await database.query('select from sent')).toEqual([]);
  });

  test('fails if the state directory has no store, and creates none', async () => {
    const { stateDir, move } = await setUp();
    expect(await move()).toMatchObject({ code: 1, stderr: expect.stringContaining('there is no store in') });
    expect(existsSync(join(stateDir, 'fountain.db'))).toBe(false);
  });
});
