import { messageOf } from '../domain/errors.ts';

interface PrismaFailure {
  readonly meta?: { readonly driverAdapterError?: { readonly cause?: { kind?: string; originalCode?: string } } };
}

const OUTAGE_KINDS = ['DatabaseNotReachable', 'ConnectionClosed', 'SocketTimeout', 'TooManyConnections'];
/** PostgreSQL's codes for a lost connection, and for a server that is starting or stopping. */
const OUTAGE_CODES = /^(08|57P)/;
/** pg gives these no code, and Prisma passes them on as they are. */
const OUTAGE_MESSAGES = /^(Connection terminated|Query read timeout|timeout exceeded when trying to connect)/;

/** Whether a read failed because the database is away, so that the same read may succeed later. */
export function isOutage(error: unknown): boolean {
  const { kind = '', originalCode = '' } = (error as PrismaFailure | null)?.meta?.driverAdapterError?.cause ?? {};
  return OUTAGE_KINDS.includes(kind) || OUTAGE_CODES.test(originalCode) || OUTAGE_MESSAGES.test(messageOf(error));
}
