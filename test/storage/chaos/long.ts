// The long chaos run: npm run chaos -- [--database sqlite] [--seed TEXT] [--faults N] [--runs N]
import { parseArgs } from 'node:util';
import { runChaos } from './chaos.ts';

const { values } = parseArgs({
  options: {
    database: { type: 'string', default: 'postgres' },
    seed: { type: 'string', default: String(Date.now()) },
    faults: { type: 'string', default: '200' },
    runs: { type: 'string', default: '10000' },
  },
});
const { database: dialect, seed } = values;
if (dialect !== 'postgres' && dialect !== 'sqlite') throw new Error('--database is postgres or sqlite.');

// An orderly exit takes the servers with it, even a frozen one.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

console.error(`Seed ${seed}, on ${dialect}`);
let count = 0;
const figures = await runChaos({
  dialect,
  seed,
  faults: Number(values.faults),
  runs: Number(values.runs),
  onFault: (name, runs) => console.error(`${++count}. ${name} (${runs} runs so far)`),
});
console.log(JSON.stringify({ dialect, seed, ...figures }, null, 2));
