// Compares two builds on a machine whose speed drifts. Both are under load, and only one process runs at any moment.
import { setTimeout as sleep } from 'node:timers/promises';
import { freshTurn, repeat } from '../harness/sampling.mjs';
import { threadhostDriver } from '../harness/threadhost.mjs';
import { CLIENTS } from './turns.mjs';

const SLICE_MS = 100;

async function startPaused(bench, options) {
  const driver = threadhostDriver(options);
  const server = await bench.start(driver);
  process.kill(server.pid, 'SIGSTOP');
  return { driver, server, runs: 0, ms: 0 };
}

async function alternate(sides, seconds) {
  for (const side of sides) Object.assign(side, { runs: 0, ms: 0 });
  while (sides.some(({ ms }) => ms < seconds * 1000)) {
    for (const side of sides) {
      const started = performance.now();
      process.kill(side.server.pid, 'SIGCONT');
      await sleep(SLICE_MS);
      process.kill(side.server.pid, 'SIGSTOP');
      side.ms += performance.now() - started;
    }
  }
  return sides.map(({ runs, ms }) => runs / (ms / 1000));
}

/** Resolves with the runs a second of each build. */
async function measureRound(bench, builds) {
  const seconds = bench.quick ? 2 : 10;
  const sides = await repeat({ count: builds.length }, (at) => startPaused(bench, builds[at]));
  let isOver = false;
  const loop = async (side) => {
    for (; !isOver; side.runs++) await freshTurn(side.driver);
  };
  async function measure() {
    await alternate(sides, seconds);
    const rates = await alternate(sides, seconds * 1.5);
    isOver = true;
    for (const { server } of sides) process.kill(server.pid, 'SIGCONT');
    return rates;
  }
  const loads = sides.flatMap((side) => Array.from({ length: CLIENTS }, () => loop(side)));
  const [rates] = await Promise.all([measure(), ...loads]);
  for (const { server } of sides) await server.kill();
  return rates;
}

/** Two processes of one build can differ by a few percent, so there are several rounds, and each goes first in half. */
export async function measureAlternating(bench, checkout) {
  const rounds = await repeat({ count: bench.quick ? 2 : 6 }, async (at) => {
    const inOrder = (pair) => (at % 2 === 0 ? pair : pair.toReversed());
    const [threadhost, released] = inOrder(await measureRound(bench, inOrder([{}, { checkout }])));
    return { threadhost, released };
  });
  const total = (name) => rounds.reduce((sum, round) => sum + round[name], 0);
  return { share: total('threadhost') / total('released'), rounds };
}
