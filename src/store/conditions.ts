import { join, raw, type Sql, sqltag as sql } from '@prisma/client/runtime/client';
import type { RunKind, RunStatus } from '../domain/records.ts';
import { seesHidden, type Viewer } from '../domain/viewer.ts';
import { quote } from './database.ts';
import { escapeText } from './rows.ts';

type Maybe<Value> = Value | null | undefined;

export const allOf = (...conditions: Maybe<Sql>[]): Sql =>
  join(
    conditions.filter((condition) => condition != null),
    ' AND ',
  );

/** No condition when no value is given. */
export const equals = (column: string, value: Maybe<string>): Sql | null =>
  value == null ? null : sql`${raw(quote(column))} = ${escapeText(value)}`;

const oneOf = (column: string, values: Maybe<readonly string[]>): Sql | null => {
  if (values == null) return null;
  return values.length === 0 ? raw('1 = 0') : sql`${raw(quote(column))} IN (${join([...new Set(values)])})`;
};

const compare = (column: string, operator: '>=' | '<', time: Maybe<Date>): Sql | null =>
  time == null ? null : sql`${raw(`${quote(column)} ${operator}`)} ${BigInt(time.getTime())}`;

/** The rows that a viewer's token reaches. */
export const reachOf = (viewer: Viewer, threadColumn = 'threadId'): Sql =>
  allOf(equals('tenant', viewer.tenant), equals('ownerId', viewer.ownerId), equals(threadColumn, viewer.threadId));

export const unlessHidden = (viewer: Viewer): Sql | null => (seesHidden(viewer) ? null : raw('NOT hidden'));

export interface RunFilter {
  readonly kinds?: Maybe<readonly RunKind[]>;
  readonly statuses?: Maybe<readonly RunStatus[]>;
  readonly agent?: Maybe<string>;
  readonly modelId?: Maybe<string>;
  readonly threadId?: Maybe<string>;
  readonly ownerId?: Maybe<string>;
  readonly createdFrom?: Maybe<Date>;
  readonly createdBefore?: Maybe<Date>;
  readonly settledFrom?: Maybe<Date>;
  readonly settledBefore?: Maybe<Date>;
}

export const runsMatching = (viewer: Viewer, filter: RunFilter): Sql =>
  allOf(
    reachOf(viewer),
    unlessHidden(viewer),
    filter.kinds ? oneOf('kind', filter.kinds) : raw(`kind <> 'STEP'`),
    oneOf('status', filter.statuses),
    equals('agentName', filter.agent),
    equals('modelId', filter.modelId),
    equals('threadId', filter.threadId),
    equals('ownerId', filter.ownerId),
    compare('createdAt', '>=', filter.createdFrom),
    compare('createdAt', '<', filter.createdBefore),
    compare('settledAt', '>=', filter.settledFrom),
    compare('settledAt', '<', filter.settledBefore),
  );
