import { setTimeout as sleep } from 'node:timers/promises';
import type { Message } from '../../domain/records/message.ts';
import type { Commit } from '../../domain/rules/commit.ts';
import { isSearchable, searchableTextOf, wordsToIndex } from '../../domain/search/words.ts';
import { type Database, type Transaction, tryLock } from '../database.ts';
import { firstThatFit } from '../read/bounds/pieces.ts';
import * as tables from '../tables/records.ts';
import { rowsOf } from '../tables/registration.ts';
import type { Row, Table } from '../tables/rows.ts';
import { scopeWordsOf } from './scopes.ts';

// A commit only queues the ids of its finished messages. They are indexed in batches, which costs a full-text index far
// less than a few words in every commit. Deleting a message deletes its entry, by a foreign key.

/** Small batches, because they share the writer's connection with live work. */
const BATCH_MESSAGES = 500;
const BATCH_BYTES = 256 << 10;
const LOCK_RETRY_MS = 25;

const queue: Table<string> = {
  name: 'SearchQueue',
  key: ['messageId'],
  // A message that is saved twice is queued once.
  changing: ['messageId'],
  toRow: (messageId) => ({ messageId }),
};
const entries = { name: 'SearchEntry', key: ['number'], changing: [] };

export const searchableIdsOf = ({ messages }: Commit): string[] => messages.filter(isSearchable).map(({ id }) => id);

export const queueForSearch = rowsOf(queue, searchableIdsOf);

const takeBatch = (candidates: readonly Row[]): string[] =>
  firstThatFit(candidates, BATCH_BYTES).fitting.map(({ id }) => id as string);

/** For messages that are written outside a thread's commit. */
export const queueMessages = (transaction: Transaction, messages: readonly Message[]): Promise<void> =>
  transaction.write(
    queue,
    messages.filter(isSearchable).map(({ id }) => queue.toRow(id)),
  );

/** Numbers the entries in the order of their ids, either above or below all that exist. */
async function addEntries(database: Database, transaction: Transaction, ids: string[], place: 'newest' | 'oldest') {
  const table = database.table(entries.name);
  // Waiting for a message that is being deleted could deadlock, so the batch fails and is tried again.
  const lock = database.dialect === 'postgres' ? 'FOR KEY SHARE NOWAIT' : '';
  const rows = await transaction.query(
    `SELECT * FROM ${database.table('Message')} AS m WHERE id IN (${ids.map(() => '?')})
     AND NOT EXISTS (SELECT 1 FROM ${table} WHERE "messageId" = m.id) ORDER BY id ${lock}`,
    ids,
  );
  const messages = rows.map(tables.messages.fromRow).filter(isSearchable);
  if (messages.length === 0) return;
  const [edge] = await transaction.query(`SELECT ${place === 'newest' ? 'max' : 'min'}(number) AS at FROM ${table}`);
  const first = Number(edge?.at ?? 0) + (place === 'newest' ? 1 : -messages.length);
  await transaction.write(
    entries,
    messages.map((message, at) => ({
      number: first + at,
      messageId: message.id,
      words: [...scopeWordsOf(message), ...wordsToIndex(searchableTextOf(message))].join(' '),
    })),
  );
  if (database.dialect === 'postgres') return;
  // Not a trigger, because SQLite would then write a new piece of the index for every row.
  await transaction.execute(
    `INSERT INTO "SearchIndex" (rowid, words) SELECT number, words FROM ${table} WHERE number BETWEEN ? AND ?`,
    [first, first + messages.length - 1],
  );
}

/**
 * One process indexes at a time. The others wait outside a transaction, so that their writers are not held up. `work`
 * and this both resolve with whether more is left to do.
 */
async function inTurn(database: Database, work: (transaction: Transaction) => Promise<boolean>): Promise<boolean> {
  const hasMore = await database.transaction(async (transaction) =>
    (await tryLock(database, transaction, database.table(entries.name))) ? work(transaction) : null,
  );
  return hasMore ?? sleep(LOCK_RETRY_MS, true);
}

/** Indexes one batch of new messages, and resolves with whether more were waiting. */
export async function indexQueued(database: Database): Promise<boolean> {
  if (!(await database.reader.searchQueue.findFirst())) return false;
  return inTurn(database, async (transaction) => {
    const waiting = await transaction.query(
      `SELECT "messageId" AS id,
         (SELECT octet_length(details) FROM ${database.table('Message')} WHERE id = "messageId") AS bytes
       FROM ${database.table(queue.name)} ORDER BY "messageId" LIMIT ${BATCH_MESSAGES + 1}`,
    );
    const ids = takeBatch(waiting.slice(0, BATCH_MESSAGES));
    if (ids.length === 0) return false;
    await addEntries(database, transaction, ids, 'newest');
    await transaction.execute(
      `DELETE FROM ${database.table(queue.name)} WHERE "messageId" IN (${ids.map(() => '?')})`,
      ids,
    );
    return waiting.length > ids.length;
  });
}

/** Indexes one batch of the messages that were stored before search existed, newest first. False when none is left. */
export async function indexBacklog(database: Database): Promise<boolean> {
  if (!(await database.reader.searchBacklog.findFirst())) return false;
  return inTurn(database, async (transaction) => {
    const { searchBacklog } = transaction.models;
    const backlog = await searchBacklog.findFirst();
    if (!backlog) return false;
    const ids = takeBatch(
      await transaction.query(
        `SELECT id, octet_length(details) AS bytes FROM ${database.table('Message')}
         WHERE id < ? ORDER BY id DESC LIMIT ${BATCH_MESSAGES}`,
        [backlog.before],
      ),
    );
    const before = ids.at(-1);
    if (before === undefined) {
      await searchBacklog.deleteMany();
      return false;
    }
    await addEntries(database, transaction, ids, 'oldest');
    await searchBacklog.updateMany({ data: { before } });
    return true;
  });
}
