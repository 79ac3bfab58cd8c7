import type { DatabaseSync, SQLInputValue, StatementSync } from 'node:sqlite';
import type {
  CompiledQuery,
  DatabaseConnection,
  Dialect,
  PrimitiveValueListNode,
  QueryResult,
  SqliteDialectConfig,
  ValuesNode,
} from 'kysely';
import { LRUCache } from 'lru-cache';
import { kysely } from '../kysely.js';

/** `maxSize` is in characters of SQL, since a statement with a list of ids is large and rarely recurs. */
const STATEMENT_CACHE_LIMITS = { max: 200, maxSize: 200_000 };
/** Lists up to this length stay inline, where the query planner can see them. */
const MAX_INLINE_LIST_LENGTH = 4;

/** A single query parameter that holds all rows of an insert. */
class RowsParameter {
  constructor(readonly values: readonly (readonly unknown[])[]) {}
}

/**
 * Compiles a query to the same SQL for any batch size, so that it is prepared once. A statement per batch is slow to
 * prepare.
 */
class BatchCompiler extends kysely.SqliteQueryCompiler {
  protected override visitValues(node: ValuesNode): void {
    const rows = node.values.flatMap((row) => (kysely.PrimitiveValueListNode.is(row) ? [row.values] : []));
    if (rows[0] && rows.length === node.values.length) {
      this.addParameter(new RowsParameter(rows));
      this.append(`values (${rows[0].map(() => '?').join(', ')})`);
    } else {
      this.append('values ');
      this.compileList(node.values);
    }
  }

  protected override visitPrimitiveValueList(node: PrimitiveValueListNode): void {
    if (node.values.length > MAX_INLINE_LIST_LENGTH && this.parentNode?.kind === 'BinaryOperationNode') {
      this.addParameter(JSON.stringify(node.values));
      this.append('(select value from json_each(?))');
    } else super.visitPrimitiveValueList(node);
  }
}

type PreparedStatement = { statement: StatementSync; columnNames: string[] };
type Bindings = readonly (readonly unknown[])[];

class SqliteConnection implements DatabaseConnection {
  readonly #database: DatabaseSync;
  readonly #statements = new LRUCache<string, PreparedStatement>({
    ...STATEMENT_CACHE_LIMITS,
    sizeCalculation: (_, sql) => Math.min(sql.length, STATEMENT_CACHE_LIMITS.maxSize / 4),
    // The garbage collector does not know a statement's size. Not every release of Node 26 can dispose of one.
    dispose: ({ statement }) => (statement as Partial<Disposable>)[Symbol.dispose]?.(),
  });

  constructor(database: DatabaseSync) {
    this.#database = database;
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    const statement = this.#statements.get(sql) ?? this.#prepareStatement(sql);
    const rowsIndex = parameters.findIndex((parameter) => parameter instanceof RowsParameter);
    if (rowsIndex < 0) return runStatement(statement, [parameters]);
    const bindings = (parameters[rowsIndex] as RowsParameter).values.map((row) =>
      parameters.length === 1 ? row : parameters.toSpliced(rowsIndex, 1, ...row),
    );
    if (this.#database.isTransaction) return runStatement(statement, bindings);
    this.#database.exec('begin immediate');
    try {
      const result = runStatement<Row>(statement, bindings);
      this.#database.exec('commit');
      return result;
    } finally {
      if (this.#database.isTransaction) this.#database.exec('rollback');
    }
  }

  streamQuery(): never {
    throw new Error('streamQuery is not supported: a stream would hold the only connection; read in pages');
  }

  #prepareStatement(sql: string): PreparedStatement {
    const statement = this.#database.prepare(sql, { returnArrays: true });
    const prepared = { statement, columnNames: statement.columns().map(({ name }) => name) };
    // `run` also reads the last inserted rowid, which exceeds 2^53 after FTS5 has recorded a deletion.
    if (prepared.columnNames.length === 0) statement.setReadBigInts(true);
    this.#statements.set(sql, prepared);
    return prepared;
  }
}

/**
 * The driver's row objects are in dictionary mode, which is slow. Copies of one template object share a hidden class.
 */
function readRows({ statement, columnNames }: PreparedStatement, bindings: Bindings): unknown[] {
  const rows = bindings.flatMap((values) => statement.all(...(values as SQLInputValue[])) as unknown as unknown[][]);
  if (rows.length === 0) return rows;
  const templateRow: Record<string, unknown> = Object.fromEntries(columnNames.map((name) => [name, null]));
  return rows.map((fields) => {
    const row = { ...templateRow };
    for (let index = 0; index < columnNames.length; index++) row[columnNames[index] as string] = fields[index];
    return row;
  });
}

function runStatement<Row>(prepared: PreparedStatement, bindings: Bindings): QueryResult<Row> {
  if (prepared.columnNames.length > 0) return { rows: readRows(prepared, bindings) as Row[] };
  let changes = 0;
  for (const values of bindings) changes += Number(prepared.statement.run(...(values as SQLInputValue[])).changes);
  return { rows: [], numAffectedRows: BigInt(changes) };
}

/** Kysely expects another driver's interface, but `Driver` overrides every method that would use it. */
const createConfig = (database: DatabaseSync) => ({ database }) as unknown as SqliteDialectConfig;

class BatchingDriver extends kysely.SqliteDriver {
  readonly #database: DatabaseSync;
  readonly #connection: SqliteConnection;

  constructor(database: DatabaseSync) {
    super(createConfig(database));
    this.#database = database;
    this.#connection = new SqliteConnection(database);
  }

  override async acquireConnection(): Promise<DatabaseConnection> {
    return this.#connection;
  }

  override async destroy(): Promise<void> {
    this.#database[Symbol.dispose]();
  }

  /**
   * A read transaction cannot wait for another process's writer when it upgrades, so each starts as a write
   * transaction.
   */
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(kysely.CompiledQuery.raw('begin immediate'));
  }

  /** On a full disk SQLite rolls back by itself, and the error of a second rollback would hide the cause. */
  override async rollbackTransaction(connection: DatabaseConnection): Promise<void> {
    if (this.#database.isTransaction) await super.rollbackTransaction(connection);
  }
}

export function createSqliteDialect(database: DatabaseSync): Dialect {
  return Object.assign(new kysely.SqliteDialect(createConfig(database)), {
    createDriver: () => new BatchingDriver(database),
    createQueryCompiler: () => new BatchCompiler(),
  });
}
