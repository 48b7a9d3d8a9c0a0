import type Sqlite from 'better-sqlite3';
import { conflictClause, quote, type TableShape } from '../database.ts';
import type { Cell, Row } from '../tables/rows.ts';

/** A call to the driver costs as much as a small row, so rows go in together. Few sizes make few prepared statements. */
const ROW_COUNTS = [16, 4, 1];

export const toValue = (cell: Cell | undefined) => (typeof cell === 'boolean' ? +cell : cell);

function prepareInsert(connection: Sqlite.Database, table: TableShape, columns: readonly string[]) {
  // To update several rows in one statement, SQLite first copies their pages, which costs more than the calls.
  const counts = table.changing.length > 0 ? [1] : ROW_COUNTS;
  const statements = counts.map((count) => {
    const values = Array(count).fill(`(${columns.map(() => '?')})`);
    const into = `${quote(table.name)} (${columns.map(quote)})`;
    // A failure ends the transaction, so OR FAIL spares SQLite the journal with which it would undo one statement.
    return {
      count,
      statement: connection.prepare(`INSERT OR FAIL INTO ${into} VALUES ${values} ${conflictClause(table)}`),
    };
  });
  return (rows: readonly Row[]): void => {
    let next = 0;
    for (const { count, statement } of statements) {
      for (; next + count <= rows.length; next += count) {
        const values: unknown[] = [];
        for (const row of rows.slice(next, next + count))
          for (const column of columns) values.push(toValue(row[column]));
        statement.run(...values);
      }
    }
  };
}

/** Inserts rows. All that are ever given for one table have the same columns. */
export function insertsOn(connection: Sqlite.Database): (table: TableShape, rows: readonly Row[]) => void {
  const inserts = new Map<string, ReturnType<typeof prepareInsert>>();
  return (table, rows) => {
    const [first] = rows;
    if (!first) return;
    const insert = inserts.get(table.name) ?? prepareInsert(connection, table, Object.keys(first));
    inserts.set(table.name, insert);
    insert(rows);
  };
}
