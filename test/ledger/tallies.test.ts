import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { resolveConfig } from '../../src/config/load/resolve.ts';
import { NO_USAGE, UNKNOWN_COST } from '../../src/domain/ledger/cost.ts';
import { RUN_DEFAULTS } from '../../src/domain/records/run.ts';
import { openDatabase } from '../../src/store/open.ts';
import { createStatistics } from '../../src/store/statistics/index.ts';
import { tallyClosedRuns } from '../../src/store/statistics/tallies.ts';
import * as tables from '../../src/store/tables/records.ts';
import { newDatabase } from '../support/database.ts';
import { temporaryFolder } from '../support/server.ts';
import { setClock } from './clock.ts';
import { recordRun, startPricedServer, statisticsOf } from './priced-server.ts';

const HOUR = 3_600_000;
const START = Date.UTC(2030, 0, 1);
const ADMIN = { tenant: 'default', scope: 'ADMIN' };

async function open(place) {
  const database = await openDatabase(resolveConfig(place, {}), { exclusive: false });
  onTestFinished(() => database.close());
  return database;
}

const maybe = (arbitrary) => fc.option(arbitrary, { freq: 2 });
const time = fc
  .tuple(fc.nat(100 * 24), fc.constantFrom(0, 0, 1, HOUR - 1, HOUR / 2))
  .map(([hours, past]) => START + hours * HOUR + past);
const agentName = fc.constantFrom('a', 'b"');
const modelId = fc.constantFrom(null, 'x/1', 'x/2');

const charge = fc.record({
  agentName,
  modelId,
  usage: maybe(fc.record({ inputTokens: maybe(fc.nat(1e9)) }).map((usage) => ({ ...NO_USAGE, ...usage }))),
  cost: fc.constantFrom(
    UNKNOWN_COST,
    { ...UNKNOWN_COST, estimatedUsd: '0.25' },
    { usd: '1.999999999999999999', source: 'REPORTED', complete: true },
  ),
  isFailedTry: fc.constantFrom(undefined, undefined, true),
  cacheSavedUsd: fc.constantFrom(undefined, '0.5', '-0.125'),
});

const run = fc.record({
  tenant: fc.constantFrom('default', 'default', 'other'),
  kind: fc.constantFrom('TURN', 'TASK', 'EXTERNAL'),
  status: fc.constantFrom('COMPLETED', 'FAILED', 'CANCELED', 'RUNNING'),
  errorCode: fc.constantFrom(null, 'PROVIDER'),
  agentName,
  modelId,
  createdAt: time,
  took: fc.constantFrom(0, 5, HOUR, 50 * HOUR),
  lines: fc.array(charge, { maxLength: 4 }),
});

const date = maybe(time.map((at) => new Date(at)));
const filter = fc
  .tuple(
    fc.oneof(
      fc.record({ createdFrom: date, createdBefore: date }),
      fc.record({ settledFrom: date, settledBefore: date }),
    ),
    fc.oneof(
      fc.constant({}),
      fc.record({ kinds: maybe(fc.constant(['TASK'])), statuses: maybe(fc.constant(['FAILED', 'RUNNING'])) }),
      fc.record({ agent: maybe(agentName), modelId }),
    ),
  )
  .map((parts) => Object.assign({}, ...parts));

it('tallies give the same figures as the runs themselves, under any filter', async () => {
  const place = { dataDir: temporaryFolder(), ...newDatabase() };
  const database = await open(place);
  const runs = fc.sample(run, { seed: 1, numRuns: 1600 }).map(({ took, ...fields }, at) => {
    const settledAt = fields.status === 'RUNNING' ? null : fields.createdAt + took;
    return {
      ...RUN_DEFAULTS,
      ...fields,
      id: `run_${at}`,
      rootId: `run_${at}`,
      threadId: 't',
      ownerId: 'ann',
      settledAt,
    };
  });
  await database.transaction(async ({ write, models }) => {
    await write(tables.runs, runs.map(tables.runs.toRow));
    const lines = runs.flatMap((of) => of.lines.map((line, position) => ({ ...of, ...line, runId: of.id, position })));
    await write(tables.charges, lines.map(tables.charges.toRow));
    const closed = runs.filter(({ settledAt }) => settledAt !== null);
    await models.untalliedRun.createMany({ data: closed.map(({ id, tenant }) => ({ runId: id, tenant })) });
  });
  // Two batches add to the same rows, and leave some runs waiting.
  await tallyClosedRuns(database);
  await tallyClosedRuns(database);
  expect(await database.reader.untalliedRun.count()).toBeGreaterThan(0);
  expect(await database.reader.runTally.count()).toBeGreaterThan(0);

  const statistics = createStatistics(database, place.dataDir);
  const figures = (of) =>
    Promise.all([
      statistics.counts(ADMIN, of),
      statistics.spend(ADMIN, of),
      statistics.failedTries(ADMIN, of, 10),
      ...['modelId', 'agentName', 'errorCode'].map((key) => statistics.groups(ADMIN, of, key, 10)),
      ...['UTC', 'Europe/Paris'].map((zone) => statistics.series(ADMIN, of, 'DAY', zone)),
    ]);
  for (const of of [{}, ...fc.sample(filter, { seed: 2, numRuns: 15 })]) {
    // Every run is this owner's, and tallies know no owners.
    expect(await figures(of), JSON.stringify(of)).toEqual(await figures({ ...of, ownerId: 'ann' }));
  }
});

it('a run is tallied once, also when the clock has stepped back behind others', async () => {
  setClock('2030-01-15T12:00:00Z');
  const { server } = await startPricedServer();
  const database = await open(server.config);
  const { threadId } = await recordRun(server, { costUsd: '1' });
  await tallyClosedRuns(database);
  setClock('2030-01-15T09:00:00Z');
  await server.spawnSession({ agent: 'assistant', prompt: 'Hello', wait: true });
  await server.deleteThread({ threadId });
  const before = await statisticsOf(server);
  await tallyClosedRuns(database);

  expect(await database.reader.untalliedRun.count()).toBe(0);
  expect(before).toMatchObject({ runs: 2, totalCost: { usd: '1.1' } });
  expect(await statisticsOf(server)).toEqual(before);
});
