import type Sqlite from 'better-sqlite3';
import type { Transaction } from '../database.ts';

// `secure_delete` overwrites a deleted row, but not the copies that SQLite leaves behind when it moves rows between
// pages. Only rebuilding the file removes those. Its `user_version` says whether it may hold any. A file of release
// 0.1.0, which overwrote nothing, has 0.

const MAY_HOLD_ERASED_TEXT = 0;
const CLEAN = 1;
/** Rebuilding blocks the server, so a larger file is left to `threadhost backup`, whose copy is always clean. */
const MAX_REBUILT_BYTES = 256 << 20;

const numberOf = (connection: Sqlite.Database, pragma: string) => connection.pragma(pragma, { simple: true }) as number;

export const markClean = (connection: Sqlite.Database): void => void connection.pragma(`user_version = ${CLEAN}`);

export async function noteErasure(transaction: Transaction): Promise<void> {
  await transaction.execute(`PRAGMA user_version = ${MAY_HOLD_ERASED_TEXT}`);
}

export const mayHoldErasedText = (connection: Sqlite.Database): boolean =>
  numberOf(connection, 'user_version') === MAY_HOLD_ERASED_TEXT;

/** The index finds each of its pages by the beginning of its first word, and keeps that when the word is deleted. */
export function rebuildSearchIndex(connection: Sqlite.Database): void {
  // A backup may be of a store that has yet to be migrated.
  if (!connection.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'SearchIndex'").get()) return;
  connection.exec(`INSERT INTO "SearchIndex" ("SearchIndex") VALUES ('rebuild')`);
}

/** Removes erased text from the file and from its write-ahead log. No transaction may be open. */
export function scrub(connection: Sqlite.Database): void {
  const bytes = numberOf(connection, 'page_count') * numberOf(connection, 'page_size');
  if (mayHoldErasedText(connection) && bytes <= MAX_REBUILT_BYTES) {
    rebuildSearchIndex(connection);
    connection.exec('VACUUM');
    markClean(connection);
  }
  connection.pragma('wal_checkpoint(TRUNCATE)');
}
