import { SetupError } from '../../domain/errors.ts';

/** Where the tables are, and how to connect. */
export interface Address {
  readonly schema: string;
  /** For messages. It holds no password. */
  readonly label: string;
  /** Options for any connection. None of them is a session setting, which a transaction pooler would not keep. */
  readonly connection: {
    readonly connectionString: string;
    readonly application_name: string;
    readonly connectionTimeoutMillis: number;
    readonly keepAlive: boolean;
    readonly keepAliveInitialDelayMillis: number;
  };
}

/** The URL's `schema` parameter names the database schema, as it does for Prisma. */
export function addressOf(databaseUrl: string): Address {
  const url = new URL(databaseUrl);
  const schema = url.searchParams.get('schema') ?? 'threadhost';
  if (schema === 'public') {
    throw new SetupError(
      'Threadhost keeps its tables in a schema of its own. Remove "schema=public" from the database URL.',
    );
  }
  if (!/^(?!pg_)[a-z_][a-z0-9_]{0,49}$/.test(schema)) {
    throw new SetupError(
      'The "schema" in the database URL takes up to 50 small letters, digits and "_", and starts with neither a digit nor "pg_".',
    );
  }
  return {
    schema,
    label: `PostgreSQL at ${url.host}${url.pathname}`,
    connection: {
      connectionString: databaseUrl,
      application_name: 'threadhost',
      connectionTimeoutMillis: 10_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
    },
  };
}
