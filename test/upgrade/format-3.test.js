import { expect, test } from 'vitest';
import { STAGES } from '../../src/discovery/strategy/state.js';
import { sql } from '../../src/store/kysely.js';
import { renameJsonFields } from '../../src/store/migrations/format-3.js';
import { describeOnBothEngines, openTestStore } from '../store/engines.js';

const FORMAT_2_STAGES = `link platform unsure-link page-again first-anchors home home-anchors first-guesses more-anchors
  last-guesses last-anchors foreign-anchors narrow`.split(/\s+/);

const createTaskRow = (payload) => ({ queue: 'crawl', due: 0, shard: 0, site: '', subject: '', attempts: 0, payload });

describeOnBothEngines('the JSON rewrite of format 3', (createStoreOptions) => {
  /** Inserts `rows` into `table`, runs the migration step, and returns the values of `column` in `orderBy` order. */
  async function migrateRows(table, rows, column, orderBy) {
    const store = await openTestStore(await createStoreOptions());
    return store.transaction(async (tx) => {
      await tx.insertInto(table).values(rows).execute();
      await renameJsonFields(tx, store.engine.name);
      return (await tx.selectFrom(table).select(column).orderBy(sql.raw(orderBy)).execute()).map((row) => row[column]);
    });
  }

  test('rewrites every batch of a table with a composite key, and skips no row', async () => {
    const polling = '{"validators":{"etag":"\\"reaction\\":","reaction":"stayed"}}';
    const rows = Array.from({ length: 450 }, (_, index) => ({
      queue: `q${index % 3}`,
      key: `k${index}`,
      listed_at: 0,
      seen: '',
      polling,
    }));
    expect(await migrateRows('alert_watches', rows, 'polling', 'key')).toEqual(
      Array(450).fill('{"validators":{"etag":"\\"reaction\\":","validatorBehavior":"unchanged"}}'),
    );
  });

  test('maps each stage to its current name, and keeps `kind` first', async () => {
    const rows = FORMAT_2_STAGES.map((stage) => createTaskRow(JSON.stringify({ kind: 'visit', visit: { stage } })));
    expect(await migrateRows('tasks', rows, 'payload', 'id')).toEqual(
      STAGES.filter((stage) => !stage.includes('section-page')).map((stage) =>
        JSON.stringify({ kind: 'visit', state: { stage } }),
      ),
    );
  });

  test('renames the fields of a setting only under its own key prefix', async () => {
    const rows = ['crash a', 'cursor b', 'progress c'].map((key) => ({ key, value: '{"at":1,"heardAt":2}' }));
    expect(await migrateRows('settings', rows, 'value', 'key')).toEqual([
      '{"lastCrashAt":1,"heardAt":2}',
      '{"at":1,"heartbeatAt":2}',
      '{"at":1,"heardAt":2}',
    ]);
  });
});
