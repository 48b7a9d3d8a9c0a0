// What a server adds to a model call. Every driver gets the same work.
import { setTimeout as sleep } from 'node:timers/promises';
import { json } from '../harness/http.mjs';
import { checkedTurn, freshTurn, percentile, repeat, spread } from '../harness/sampling.mjs';
import { REPLY } from '../harness/script.mjs';
import { bytesUnder, treeUsage } from '../harness/usage.mjs';

export const CLIENTS = 32;
const EDGE_TURNS = 5;

const usageOf = ({ pid }) => (pid ? treeUsage(pid) : {});
const repliesIn = (messages) =>
  messages.filter(({ role, text }) => role === 'assistant' && text.trim() === REPLY.trim()).length;
const medianOf = (turns, key) =>
  percentile(
    turns.map((turn) => turn[key]),
    0.5,
  );

/** Clients that each loop over "create a thread, run one turn". */
export async function load(driver, servers, plan) {
  const cpuMs = () => servers.reduce((sum, server) => sum + usageOf(server).cpuMs, 0);
  const [cpuBefore, started] = [cpuMs(), performance.now()];
  const turns = await repeat({ lanes: CLIENTS, ...plan }, () => freshTurn(driver));
  return {
    runs: turns.length,
    runsPerSecond: turns.length / ((performance.now() - started) / 1000),
    cpuMsPerRun: (cpuMs() - cpuBefore) / turns.length,
    firstTokenMs: spread(turns.map((turn) => turn.firstTokenMs)),
    totalMs: spread(turns.map((turn) => turn.totalMs)),
    rssMiB: usageOf(servers[0]).rssMiB,
  };
}

async function measureSpeed(bench, driver) {
  const seconds = bench.quick ? 2 : 10;
  const server = await bench.start(driver);
  await sleep(1000);
  const idleRssMiB = usageOf(server).rssMiB;
  await load(driver, [server], { lanes: 4, seconds });
  const concurrent = await load(driver, [server], { seconds: seconds * 1.5 });
  const single = await load(driver, [server], { lanes: 1, count: 300, seconds });
  await server.kill();
  return { startupMs: server.startupMs, idleRssMiB, concurrent, single };
}

async function measureLongThread(bench, driver) {
  const server = await bench.start(driver);
  const thread = await driver.createThread();
  const turns = await repeat({ count: bench.quick ? 20 : 200 }, (index) => checkedTurn(driver, thread, index));
  const { lastMessageCount } = await json('GET', `${bench.modelUrl}/stats`);
  if (lastMessageCount !== 2 * turns.length - 1)
    throw new Error(`The model got ${lastMessageCount} messages, not all.`);
  await driver.history(thread);
  await server.stop();
  const lastTurnMs = medianOf(turns.slice(-EDGE_TURNS), 'totalMs');
  return { startupMs: server.startupMs, turns: turns.length, lastTurnMs, diskBytes: bytesUnder(server.place.dir) };
}

/** SIGKILL comes right after the last reply. */
async function measureCrash(bench, driver) {
  const server = await bench.start(driver);
  const thread = await driver.createThread();
  const { length: acknowledged } = await repeat({ count: 20 }, (index) => checkedTurn(driver, thread, index));
  await server.kill();
  await bench.start(driver, server.place);
  return { startupMs: server.startupMs, acknowledged, survived: repliesIn(await driver.history(thread)) };
}

export async function measureTurns(bench, driver) {
  const speed = await measureSpeed(bench, driver);
  const long = await measureLongThread(bench, driver);
  const crash = await measureCrash(bench, driver);
  return { ...speed, startupMs: medianOf([speed, long, crash], 'startupMs'), long, crash };
}
