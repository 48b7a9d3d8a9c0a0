import type pg from 'pg';
import { conflictClause, type Database, quote, type Transaction } from '../database.ts';

function numbered(sql: string): string {
  let count = 0;
  return sql.replaceAll('?', () => `$${++count}`);
}

const withBigInts = (_column: string, cell: unknown) => (typeof cell === 'bigint' ? String(cell) : cell);

/**
 * The statements of one transaction. On a pipelined connection a write is sent without waiting for its answer, so a
 * batch costs one round trip however many tables it touches. None is prepared by name, which a pooler would lose.
 */
export class Statements implements Transaction {
  /** The first failure. Those after it only say that the transaction is aborted. */
  failure: unknown;
  readonly #sent: Promise<unknown>[] = [];
  #begun: Promise<unknown> | undefined;

  constructor(
    private readonly client: pg.ClientBase,
    private readonly table: Database['table'],
  ) {}

  begin(script: string): void {
    this.#begun = this.#send(script);
  }

  readonly write: Transaction['write'] = async (shape, rows) => {
    const [first] = rows;
    if (!first) return;
    const table = this.table(shape.name);
    const columns = Object.keys(first).map(quote).join();
    // Outside a transaction the write would commit by itself.
    await this.#begun;
    void this.#send(
      `INSERT INTO ${table} (${columns}) SELECT ${columns} FROM json_populate_recordset(NULL::${table}, $1)
       ${conflictClause(shape)}`,
      [JSON.stringify(rows, withBigInts)],
    );
  };

  readonly update: Transaction['update'] = async (name, rows) => {
    const [first] = rows;
    if (!first) return;
    const table = this.table(name);
    const columns = Object.keys(first)
      .filter((column) => column !== 'id')
      .map(quote);
    await this.#begun;
    // The planner cannot count the rows in JSON, and without the list of ids might read the whole table.
    void this.#send(
      `UPDATE ${table} AS kept SET ${columns.map((column) => `${column} = given.${column}`)}
       FROM json_populate_recordset(NULL::${table}, $1) AS given WHERE kept.id = given.id AND kept.id = ANY($2)`,
      [JSON.stringify(rows, withBigInts), rows.map(({ id }) => id)],
    );
  };

  readonly execute: Transaction['execute'] = async (sql, parameters) => {
    await this.#begun;
    return (await this.#send(numbered(sql), parameters)).rowCount ?? 0;
  };

  readonly query: Transaction['query'] = async (sql, parameters) => (await this.#send(numbered(sql), parameters)).rows;

  /** Waits for every answer, and rejects if any statement failed. */
  async finish(): Promise<void> {
    await Promise.all(this.#sent);
  }

  #send(sql: string, parameters: readonly unknown[] = []): Promise<pg.QueryResult> {
    const answer = this.client.query(sql, [...parameters]);
    answer.catch((error) => {
      this.failure ??= error;
    });
    this.#sent.push(answer);
    return answer;
  }
}
