import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import Sqlite from 'better-sqlite3';
import { messageOf, SetupError } from '../../domain/errors.ts';
import { existingSqliteFile } from '../sqlite/files.ts';
import { mayHoldErasedText, rebuildSearchIndex } from '../sqlite/scrub.ts';

function withFile<Result>(file: string, options: Sqlite.Options, use: (connection: Sqlite.Database) => Result): Result {
  const connection = new Sqlite(file, options);
  try {
    connection.pragma('synchronous = FULL');
    return use(connection);
  } finally {
    connection.close();
  }
}

/** Copies the store as it is at one moment, while a server goes on writing. The copy appears whole or not at all. */
export function backUpSqlite(dataDir: string, target: string): void {
  const source = existingSqliteFile(dataDir);
  if (existsSync(target)) throw new SetupError(`${target} exists. Name a new file.`);
  const draft = `${target}.${process.pid}.partial`;
  try {
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(draft, '', { mode: 0o600 });
    // SQLite's backup API starts over at each write by another process, so on a busy server it may never end.
    withFile(source, { readonly: true }, (connection) => connection.prepare('VACUUM INTO ?').run(draft));
    const verdict = withFile(draft, { readonly: false }, (copy) => {
      copy.pragma('secure_delete = ON');
      if (mayHoldErasedText(copy)) rebuildSearchIndex(copy);
      return copy.pragma('quick_check', { simple: true });
    });
    if (verdict !== 'ok') throw new Error(`the copy is damaged: ${verdict}`);
    renameSync(draft, target);
  } catch (error) {
    if (existsSync(draft)) rmSync(draft);
    throw new SetupError(`Cannot back up to ${target}: ${messageOf(error)}`);
  }
}
