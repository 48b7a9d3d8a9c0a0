import { GraphQLError } from 'graphql';
import type { Limits } from '../config/limits.ts';
import { Refusal } from '../domain/errors.ts';
import type { Log } from '../domain/log.ts';

export const requestError = (code: string, message: string): GraphQLError =>
  new GraphQLError(message, { extensions: { code } });

/** `what` is a sentence without its full stop, such as "The query is nested too deeply". */
export const overLimit = (limits: Limits, limit: keyof Limits, what: string): GraphQLError =>
  new GraphQLError(`${what}: limits.${limit} is ${limits[limit]}.`, { extensions: { code: 'LIMIT_EXCEEDED', limit } });

export const stopping = (): GraphQLError => requestError('UNAVAILABLE', 'The server is stopping.');

export class BadToken extends GraphQLError {
  constructor(
    message: string,
    /** The token was good once, so a client that fetches a new one can carry on. */
    readonly isLapsed = false,
  ) {
    super(message, { extensions: { code: 'UNAUTHENTICATED' } });
  }
}

export const expiredToken = (): BadToken => new BadToken('The token has expired.', true);
export const revokedToken = (): BadToken => new BadToken('The token was revoked.', true);

/** A refusal reaches the caller as it is. Any other fault goes to the log, and the caller learns nothing of it. */
export function maskError(error: unknown, log: Log): GraphQLError {
  // An error with no path is about the request itself, whatever a scalar threw to say so.
  const field = error instanceof GraphQLError && error.path ? error : undefined;
  const cause = field?.originalError ?? error;
  if (cause instanceof GraphQLError) return field ?? cause;

  const place = { nodes: field?.nodes, path: field?.path };
  if (cause instanceof Refusal) return new GraphQLError(cause.message, { ...place, extensions: { code: cause.code } });
  log.error({ err: cause, field: field?.path?.join('.') }, 'request failed');
  return new GraphQLError('Unexpected error.', { ...place, extensions: { code: 'INTERNAL_SERVER_ERROR' } });
}

/** Several errors in one request, such as those of validation. */
export class InvalidRequest extends Error {
  constructor(readonly errors: readonly GraphQLError[]) {
    super(errors[0]?.message);
  }
}

export const maskErrors = (thrown: unknown, log: Log): GraphQLError[] =>
  (thrown instanceof InvalidRequest ? thrown.errors : [thrown]).map((error) => maskError(error, log));
