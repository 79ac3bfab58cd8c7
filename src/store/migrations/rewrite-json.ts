import type { Kysely } from 'kysely';
import type { Db } from '../engine.js';
import { sql } from '../kysely.js';

/** The changes to the fields of a JSON object, or of each object in an array, by old name. A string is the new name. */
export type FieldChanges = { readonly [oldName: string]: string | FieldChange };
type FieldChange = {
  name?: string;
  /** New string values by old value. */
  values?: Readonly<Record<string, string>>;
  /** Applies to the object or array that the field holds. */
  fields?: FieldChanges;
};

type Row = Record<string, unknown>;

export type JsonColumn = {
  table: string;
  primaryKey: readonly string[];
  column: string;
  /** An SQL condition that selects the rows to rewrite. All rows by default. */
  where?: string;
};

/** A row can hold 256 KiB of JSON, or more. */
const BATCH_SIZE = 200;

/** Returns a copy of `value` with `changes` applied. The order of fields is preserved, since SQL patterns rely on it. */
export function renameFields(value: unknown, changes: FieldChanges): unknown {
  if (Array.isArray(value)) return value.map((element) => renameFields(element, changes));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([oldName, oldValue]) => {
      const change = Object.hasOwn(changes, oldName) ? changes[oldName] : undefined;
      const {
        name = oldName,
        values,
        fields,
      }: FieldChange = typeof change === 'string' ? { name: change } : { ...change };
      if (values && Object.hasOwn(values, oldValue)) return [name, values[oldValue]];
      return [name, fields ? renameFields(oldValue, fields) : oldValue];
    }),
  );
}

/** Replaces each JSON value of a column with `rewrite(value)`, in batches. Unchanged rows are not written. */
export async function rewriteJson(
  tx: Db,
  { table, primaryKey, column, where = 'true' }: JsonColumn,
  rewrite: (value: unknown) => unknown,
): Promise<void> {
  // A migration sees the schema of its own format, which the current table types need not describe.
  const db = tx as unknown as Kysely<Record<string, Row>>;
  const keyColumns = sql.join(primaryKey.map((name) => sql.ref(name)));
  const query = db
    .selectFrom(table)
    .selectAll()
    .where(sql.raw<boolean>(`${column} is not null and (${where})`))
    .orderBy(keyColumns)
    .limit(BATCH_SIZE);
  for (let rows = await query.execute(); rows.length > 0;) {
    const changedRows = rows.flatMap<Row>((row) => {
      const json = JSON.stringify(rewrite(JSON.parse(row[column] as string)));
      return json === row[column] ? [] : { ...row, [column]: json };
    });
    // An upsert updates the batch in one statement, with the same syntax on both engines.
    if (changedRows.length > 0) {
      await db
        .insertInto(table)
        .values(changedRows)
        .onConflict((on) => on.columns(primaryKey).doUpdateSet({ [column]: sql.ref(`excluded.${column}`) }))
        .execute();
    }
    const lastKey = sql.join(primaryKey.map((name) => rows.at(-1)?.[name]));
    rows = await query.where(sql<boolean>`(${keyColumns}) > (${lastKey})`).execute();
  }
}
