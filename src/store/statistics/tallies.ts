import { join, raw, type Sql, sqltag as sql } from '@prisma/client/runtime/client';
import { USAGE_FIELDS } from '../../domain/ledger/cost.ts';
import { type Database, quote, tryLock } from '../database.ts';
import { rowsOf } from '../tables/registration.ts';
import { escapeText, type Table } from '../tables/rows.ts';

// A closed run never changes, so its figures are added to RunTally once. Its commit only queues its id. A queue, unlike
// a time up to which all is added, stays exact when a clock steps back or a commit is slow.

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** Each run is tallied once for each length, so that any range of time is made of few rows. Each divides the next. */
export const PERIODS = [HOUR_MS, DAY_MS, 32 * DAY_MS, 1024 * DAY_MS] as const;

/** Small batches, because they share the writer's connection with live work. */
const BATCH_RUNS = 500;

const queue: Table<{ runId: string; tenant: string }> = {
  name: 'UntalliedRun',
  key: ['runId'],
  changing: [],
  toRow: ({ runId, tenant }) => ({ runId, tenant: escapeText(tenant) }),
};

export const queueForTallies = rowsOf(queue, ({ head, changes }) =>
  changes.closedRunIds.map((runId) => ({ runId, tenant: head.thread.tenant })),
);

/** What a charge, `c`, adds to each sum. Amounts are in three parts, none of which can outgrow 64 bits. */
export const CHARGE_FIGURES: Readonly<Record<string, string>> = {
  dollars: 'c."usdNanos" / 1000000000',
  nanos: 'c."usdNanos" % 1000000000',
  attos: 'c."usdAttos"',
  ...Object.fromEntries(
    ['estimatedNanos', 'cacheSavedNanos', ...USAGE_FIELDS].map((name) => [name, `c.${quote(name)}`]),
  ),
  failedTries: 'CASE WHEN c."isFailedTry" THEN 1 ELSE 0 END',
};

const isFirstUnpriced = (...within: string[]): string =>
  `CASE WHEN ROW_NUMBER() OVER (PARTITION BY ${['r.id', ...within]}) = 1 THEN 1 ELSE 0 END`;

const NO_COUNTS = { runs: '0', failedTries: '0', unpriced: '0', unpricedByAgent: '0', unpricedByModel: '0' };
const FIGURES_OF_A_RUN = { ...NO_COUNTS, runs: '1' };
const FIGURES_OF_A_CHARGE = { ...NO_COUNTS, ...CHARGE_FIGURES };
/** These are rare, and only they need sorting. */
const FIGURES_OF_AN_UNPRICED_CHARGE = {
  ...FIGURES_OF_A_CHARGE,
  unpriced: isFirstUnpriced(),
  unpricedByAgent: isFirstUnpriced('c."agentName"'),
  unpricedByModel: isFirstUnpriced('c."modelId"'),
};

const SUMS = Object.keys(FIGURES_OF_A_CHARGE);
const GROUPED = ['kind', 'status', 'agentName', 'modelId', 'errorCode', 'chargedAgentName', 'chargedModelId'].map(
  quote,
);
const KEY = ['tenant', 'period', '"createdAt"', '"settledAt"', ...GROUPED];

/** `charged` is the table whose agent and model the figures go to. */
const factColumns = (charged: 'r' | 'c', figures: Readonly<Record<string, string>>): Sql =>
  raw(`r.tenant, r."createdAt", r."settledAt", r.kind, r.status, r."agentName",
    COALESCE(r."modelId", '') AS "modelId", COALESCE(r."errorCode", '') AS "errorCode",
    ${charged}."agentName" AS "chargedAgentName", COALESCE(${charged}."modelId", '') AS "chargedModelId",
    ${SUMS.map((name) => `${figures[name] ?? 'NULL'} AS ${quote(name)}`)}`);

/** A sum stays null until something is added to it. */
const addTo = (name: string): string => `${name} = COALESCE(t.${name} + excluded.${name}, t.${name}, excluded.${name})`;

function addToTallies({ table, dialect }: Database, runIds: readonly string[]): Sql {
  const runs = sql`${raw(table('Run'))} AS r`;
  const isInBatch = sql`r.id IN (${join(runIds)})`;
  const charges = sql`${runs} CROSS JOIN ${raw(table('Charge'))} AS c WHERE ${isInBatch} AND c."rootId" = r.id`;
  const [least, greatest] = dialect === 'sqlite' ? ['MIN', 'MAX'] : ['LEAST', 'GREATEST'];
  const sums = SUMS.map(quote);
  const totals = sums.map((name) => `SUM(${name}) AS ${name}`);
  const startsOf = (period: string | number) =>
    ['"createdAt"', '"settledAt"'].map((time) => `${time} / ${period} * ${period}`);
  const hours = startsOf(HOUR_MS);
  // Adding up each hour first leaves few rows to add up for the other periods.
  return sql`
    INSERT INTO ${raw(table('RunTally'))} AS t (${raw(`${KEY}, "firstCreatedAt", "lastCreatedAt", ${sums}`)})
    SELECT tenant, period, ${raw(`${startsOf('period')}, ${GROUPED}, MIN(earliest), MAX(latest), ${totals}`)}
    FROM (
      SELECT tenant, ${raw(`${hours[0]} AS "createdAt", ${hours[1]} AS "settledAt", ${GROUPED}, ${totals}`)},
        MIN("createdAt") AS earliest, MAX("createdAt") AS latest
      FROM (
        SELECT ${factColumns('c', FIGURES_OF_A_CHARGE)} FROM ${charges} AND c.complete
        UNION ALL
        SELECT ${factColumns('c', FIGURES_OF_AN_UNPRICED_CHARGE)} FROM ${charges} AND NOT c.complete
        UNION ALL
        SELECT ${factColumns('r', FIGURES_OF_A_RUN)} FROM ${runs} WHERE ${isInBatch}
      ) AS facts
      GROUP BY tenant, ${raw(`${hours}, ${GROUPED}`)}
    ) AS hours
    CROSS JOIN (${raw(PERIODS.map((period) => `SELECT ${period} AS period`).join(' UNION ALL '))}) AS periods
    GROUP BY ${raw(KEY.map((_, at) => at + 1).join())}
    ON CONFLICT (${raw(KEY.join())}) DO UPDATE SET ${raw(`${sums.map(addTo)},
      "firstCreatedAt" = ${least}(t."firstCreatedAt", excluded."firstCreatedAt"),
      "lastCreatedAt" = ${greatest}(t."lastCreatedAt", excluded."lastCreatedAt")`)}`;
}

/** Tallies one batch of closed runs, and resolves with whether more may be waiting. */
export async function tallyClosedRuns(database: Database): Promise<boolean> {
  if (!(await database.reader.untalliedRun.findFirst())) return false;
  const table = database.table(queue.name);
  return database.transaction(async (transaction) => {
    // One process at a time, so that none waits for another's rows and holds up its own writer.
    if (!(await tryLock(database, transaction, table))) return false;
    const taken = await transaction.models.$queryRaw<{ runId: string }[]>`
      DELETE FROM ${raw(table)} WHERE "runId" IN (SELECT "runId" FROM ${raw(table)} ORDER BY "runId" LIMIT ${raw(`${BATCH_RUNS}`)})
      RETURNING "runId"`;
    const runIds = taken.map(({ runId }) => runId);
    if (runIds.length > 0) await transaction.models.$executeRaw(addToTallies(database, runIds));
    return runIds.length === BATCH_RUNS;
  });
}
