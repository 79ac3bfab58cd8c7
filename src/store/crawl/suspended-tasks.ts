// The unfinished work of a run that writes to a stream is suspended, so that the next run prints only its own rows.

import { executeInBatches } from '../batches.js';
import { sql } from '../kysely.js';
import { countOutbox } from '../queue/outbox.js';
import { computeShard, countTasks, moveTasks, releaseTasks } from '../queue/tasks.js';
import type { Db } from '../store.js';
import { resetSent } from './sent-keys.js';

export type RunScope = { queue: string; outputs: readonly string[] };

const getSuspendedName = (name: string) => `${name} left`;

/** Moves pending rows from outbox `from` to outbox `to`, keeping one row per feed. */
async function moveOutbox(tx: Db, from: string, to: string): Promise<void> {
  const targetKeys = tx.selectFrom('outbox').select('key').where('output', '=', to);
  await tx.deleteFrom('outbox').where('output', '=', from).where('key', 'in', targetKeys).execute();
  await tx.updateTable('outbox').set({ output: to }).where('output', '=', from).execute();
}

/** Deletes the suspended rows that this run has already written. */
async function deleteSentSuspendedRows(tx: Db, output: string): Promise<void> {
  const sent = tx.selectFrom('sent').select('key').where('output', '=', output);
  await tx.deleteFrom('outbox').where('output', '=', getSuspendedName(output)).where('key', 'in', sent).execute();
}

export async function suspendTasks(tx: Db, { queue, outputs }: RunScope): Promise<void> {
  await releaseTasks(tx, queue, Number.MAX_SAFE_INTEGER);
  await moveTasks(tx, getSuspendedName(queue), queue);
  for (const output of outputs) {
    await moveOutbox(tx, output, getSuspendedName(output));
    await resetSent(tx, output);
  }
}

export async function resumeSuspendedTasks(tx: Db, { queue, outputs }: RunScope): Promise<void> {
  await moveTasks(tx, queue, getSuspendedName(queue));
  for (const output of outputs) {
    await deleteSentSuspendedRows(tx, output);
    await moveOutbox(tx, getSuspendedName(output), output);
    const pendingKeys = tx
      .selectFrom('outbox')
      .select(['output', 'key'])
      .where('output', '=', output)
      .where('key', 'is not', null);
    const insert = tx.insertInto('sent').columns(['output', 'key']).expression(pendingKeys);
    await insert.onConflict((on) => on.doNothing()).execute();
  }
}

/** Resumes only the tasks of these publishers, so that rerunning a list continues where it stopped. */
export async function resumeSuspendedTasksOfPublishers(
  tx: Db,
  queue: string,
  tasks: readonly { site: string; concurrencyKey: string }[],
) {
  await executeInBatches(tasks, (batch) => {
    const sites = sql.join(batch.map(({ site }) => sql`(${sql.lit(computeShard(site))}, ${site})`));
    return tx
      .updateTable('tasks')
      .set({ queue })
      .where('queue', '=', getSuspendedName(queue))
      .where('due', '=', 0)
      .where(sql<boolean>`(shard, site) in (values ${sites})`)
      .where(
        'subject',
        'in',
        batch.map((task) => task.concurrencyKey),
      );
  });
}

export async function countSuspendedTasks(tx: Db, { queue, outputs }: RunScope): Promise<number> {
  let rowCount = 0;
  for (const output of outputs) {
    await deleteSentSuspendedRows(tx, output);
    rowCount = Math.max(rowCount, await countOutbox(tx, getSuspendedName(output)));
  }
  return rowCount + (await countTasks(tx, getSuspendedName(queue))).ready;
}
