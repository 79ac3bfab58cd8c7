import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { createDatabase, describeWith, getServer, startPrivateServer, startTcpProxy } from './servers.js';

describeWith('postgres', 'the test servers', () => {
  test('a private server keeps its address and data across a restart', async () => {
    const postgres = await startPrivateServer('postgres');
    onTestFinished(postgres.remove);
    expect(postgres.port).not.toBe(getServer('postgres').port);
    const database = await createDatabase(postgres);
    await database.query('create table kept as select 7 as n');
    await postgres.stop();
    await expect(database.query('table kept')).rejects.toThrow('ECONNREFUSED');
    await postgres.start();
    expect(await database.query('table kept')).toEqual([{ n: 7 }]);
  });

  test('a TCP proxy can be disconnected and restored', async () => {
    const proxy = await startTcpProxy(getServer('postgres').port);
    onTestFinished(proxy.close);
    const pool = new pg.Pool({ connectionString: proxy.rewriteUrl(getServer('postgres').url) });
    proxy.disconnect();
    await expect(pool.query('select 1')).rejects.toThrow();
    proxy.restore();
    expect((await pool.query('select 1 as n')).rows).toEqual([{ n: 1 }]);
    await pool.end();
  });
});
