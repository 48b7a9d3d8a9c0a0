import type { Config } from '../config/schema.ts';
import type { Database } from './database.ts';

/** Opens and migrates the configured database. A command that works beside a live server is not `exclusive`. */
export async function openDatabase(config: Config, options: { exclusive: boolean }): Promise<Database> {
  const { openSqlite } = await import('./sqlite.ts');
  return openSqlite(config.dataDir, options);
}
