import { setTimeout as sleep } from 'node:timers/promises';
import type Sqlite from 'better-sqlite3';
import { messageOf } from '../../domain/errors.ts';
import {
  type Database,
  DatabaseUnavailable,
  DiskFailed,
  DuplicateRow,
  quote,
  type SqlTransaction,
  WriteRejected,
} from '../database.ts';
import type { Cell } from '../tables/rows.ts';
import { isBusy } from './files.ts';
import { insertsOn, toValue } from './inserts.ts';
import { modelsOn } from './models.ts';

const LOCK_WAIT_MS = 5000;
const BEGIN = 'BEGIN IMMEDIATE';

const bind = (cells: readonly (Cell | undefined)[]) => cells.map(toValue);

/** The driver's code. Prisma keeps it inside an error of its own. */
function codeOf(error: unknown): string {
  type Wrapped = { code?: unknown; meta?: { driverAdapterError?: { cause?: { originalCode?: unknown } } } };
  const { code, meta } = Object(error) as Wrapped;
  return String(meta?.driverAdapterError?.cause?.originalCode ?? code);
}

function explain(cause: unknown): unknown {
  const code = codeOf(cause);
  if (/^SQLITE_CONSTRAINT_(UNIQUE|PRIMARYKEY)/.test(code)) return new DuplicateRow(messageOf(cause), { cause });
  if (/^SQLITE_(FULL|IOERR|READONLY|CANTOPEN)/.test(code)) {
    const message = `SQLite cannot write to the data folder: ${messageOf(cause)}. Check that its disk has room.`;
    return new DiskFailed(message, { cause });
  }
  // The driver throws a RangeError for a number or a text that is too large to bind.
  const isBadValue = cause instanceof RangeError || /^SQLITE_(TOOBIG|MISMATCH|CONSTRAINT_(NOTNULL|CHECK))/.test(code);
  return isBadValue ? new WriteRejected(messageOf(cause), { cause }) : cause;
}

/** A thread's commit skips Prisma, because the bare driver keeps its prepared statements. */
function statementsOf(connection: Sqlite.Database): SqlTransaction {
  const prepared = new Map<string, Sqlite.Statement>();
  function prepare(sql: string): Sqlite.Statement {
    const statement = prepared.get(sql) ?? connection.prepare(sql);
    prepared.set(sql, statement);
    return statement;
  }
  function change(sql: string, parameters: readonly Cell[] = []): number {
    // SQLite rolls back by itself on a full disk, and a statement after that would commit alone.
    if (!connection.inTransaction && sql !== BEGIN) throw new DiskFailed('SQLite has rolled the transaction back.');
    return prepare(sql).run(bind(parameters)).changes;
  }
  const insert = insertsOn(connection);
  return {
    write: async (table, rows) => insert(table, rows),
    async update(name, rows) {
      for (const { id, ...changed } of rows) {
        const assignments = Object.keys(changed).map((column) => `${quote(column)} = ?`);
        prepare(`UPDATE ${quote(name)} SET ${assignments} WHERE id = ?`).run(...bind([...Object.values(changed), id]));
      }
    },
    execute: async (sql, parameters) => change(sql, parameters),
    executeUnanswered: async (sql, parameters) => void change(sql, parameters),
    query: async (sql, parameters = []) => prepare(sql).all(bind(parameters)) as never,
  };
}

/** The caller must start one transaction at a time. */
export function transactionsOn(connection: Sqlite.Database): Database['transaction'] {
  const statements = { ...statementsOf(connection), models: modelsOn(connection) };

  // SQLite's own wait for a lock would block the event loop, and with it every read and stream.
  async function begin(): Promise<void> {
    for (const deadline = Date.now() + LOCK_WAIT_MS; ; await sleep(10)) {
      try {
        return void (await statements.execute(BEGIN));
      } catch (error) {
        if (!isBusy(error)) throw error;
        if (Date.now() > deadline) throw new DatabaseUnavailable('Another program holds the SQLite write lock.');
      }
    }
  }

  return async (work) => {
    try {
      await begin();
      const result = await work(statements);
      await statements.execute('COMMIT');
      return result;
    } catch (error) {
      throw explain(error);
    } finally {
      if (connection.inTransaction) connection.exec('ROLLBACK');
    }
  };
}
