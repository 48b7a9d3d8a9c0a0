import { randomUUID } from 'node:crypto';
import { inject } from 'vitest';
import { queryPostgres } from './postgres-cluster.ts';

declare module 'vitest' {
  interface ProvidedContext {
    postgresUrl?: string;
  }
}

export const postgresUrl = inject('postgresUrl');
export const dialect = postgresUrl ? 'postgres' : 'sqlite';

export interface TestDatabase {
  /** Absent on SQLite, where the data folder is the database. */
  readonly databaseUrl?: string;
}

/** An empty database of this project's kind, as a part of a configuration. */
export const newDatabase = (): TestDatabase =>
  postgresUrl ? { databaseUrl: `${postgresUrl}?schema=test_${randomUUID().replaceAll('-', '')}` } : {};

export const schemaOf = (databaseUrl: string) => new URL(databaseUrl).searchParams.get('schema') ?? 'threadhost';

/** After the only server was killed, spares the test the wait for its heartbeat to lapse. */
export async function forgetWorkers({ databaseUrl }: TestDatabase) {
  if (databaseUrl) await queryPostgres(databaseUrl, `DELETE FROM ${schemaOf(databaseUrl)}.job WHERE state = 'active'`);
}
