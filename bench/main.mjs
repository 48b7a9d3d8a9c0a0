// Prints one JSON line for each workload, then the targets that those lines decide. See docs/performance.md.
import os from 'node:os';
import { parseArgs } from 'node:util';
import { withBench } from './harness/bench.mjs';
import { threadhostDriver } from './harness/threadhost.mjs';
import { judge } from './targets.mjs';
import { measureAlternating } from './workloads/alternating.mjs';
import { measureAttachments } from './workloads/attachments.mjs';
import { measureFailover, measurePostgres } from './workloads/cluster.mjs';
import { measureDisk } from './workloads/disk.mjs';
import { measureSoak, measureStorage } from './workloads/growth.mjs';
import { measureNeighbours } from './workloads/neighbours.mjs';
import { measurePlugins } from './workloads/plugins.mjs';
import { measureFormats, measurePromptCache } from './workloads/providers.mjs';
import { measureReload } from './workloads/reload.mjs';
import { measureSizes } from './workloads/sizes.mjs';
import { measurePaced, measurePeerPaced, measureReplay, measureTasks } from './workloads/streams.mjs';
import { measureFanOut, measureIdleSubscriptions } from './workloads/subscribers.mjs';
import { measureTurns } from './workloads/turns.mjs';

const peer =
  (name, measure = measureTurns) =>
  async (bench) => {
    const driver = await import(`./peers/${name}/driver.mjs`);
    await driver.install?.();
    await driver.build?.();
    return measure(bench, driver);
  };

/** A built checkout of an earlier release, to compare with. */
const checkout = process.env.BENCH_RELEASED;
const RELEASED = {
  released: (bench) => measureTurns(bench, threadhostDriver({ checkout })),
  alternating: (bench) => measureAlternating(bench, checkout),
  releasedPaced: (bench) => measurePaced(bench, { checkout }),
};

const storedData = () => import('./workloads/stored-data.mjs');

const WORKLOADS = {
  disk: measureDisk,
  direct: peer('direct'),
  langgraph: peer('langgraph'),
  mastra: peer('mastra'),
  threadhost: (bench) => measureTurns(bench, threadhostDriver()),
  ...(checkout && RELEASED),
  aiSdk: (bench) => measureTurns(bench, threadhostDriver({ aiSdk: true })),
  formats: measureFormats,
  promptCache: measurePromptCache,
  storage: measureStorage,
  fanOut: measureFanOut,
  plugins: measurePlugins,
  neighbours: measureNeighbours,
  idle: measureIdleSubscriptions,
  paced: measurePaced,
  langgraphPaced: peer('langgraph', measurePeerPaced),
  mastraPaced: peer('mastra', measurePeerPaced),
  tasks: measureTasks,
  replay: measureReplay,
  sizes: measureSizes,
  reload: measureReload,
  attachments: measureAttachments,
  postgres: measurePostgres,
  failover: measureFailover,
  ledger: async ({ quick }) => (await import('./ledger.ts')).measureLedger(quick ? { runs: 20_000 } : {}),
  migration: async (bench) => (await import('./workloads/migration.mjs')).measureMigration(bench),
  search: async (bench) => (await storedData()).measureSearch(bench),
  indexing: async (bench) => (await storedData()).measureIndexing(bench),
  schedules: async (bench) => (await storedData()).measureIdleSchedules(bench),
  soak: measureSoak,
};

const { values: flags, positionals } = parseArgs({ allowPositionals: true, options: { quick: { type: 'boolean' } } });
if (positionals.some((name) => !Object.hasOwn(WORKLOADS, name))) {
  console.error(`Usage: npm run bench -- [--quick] [${Object.keys(WORKLOADS).join(' | ')}]...`);
  process.exit(2);
}
// Leaving this way ends the servers that were launched.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

const rounded = (_, value) =>
  typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(3)) : value;
const print = (line) => console.log(JSON.stringify(line, rounded));

print({ node: process.version, cpu: os.cpus()[0].model, cores: os.availableParallelism(), load: os.loadavg()[0] });
const results = {};
for (const name of positionals.length > 0 ? positionals : Object.keys(WORKLOADS)) {
  try {
    results[name] = await withBench(flags, WORKLOADS[name]);
    print({ [name]: results[name] });
  } catch (error) {
    console.error(`${name} failed:`, error);
    process.exitCode = 1;
  }
}
console.table(judge(results));
