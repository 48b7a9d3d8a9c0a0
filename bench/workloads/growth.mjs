// How a thread's cost grows with its length, and a server's memory with time.
import { checkedTurn, percentile, repeat, timed } from '../harness/sampling.mjs';
import { threadhostDriver } from '../harness/threadhost.mjs';
import { bytesUnder } from '../harness/usage.mjs';
import { load } from './turns.mjs';

const STATE = 'query ($id: ID!) { thread(id: $id) { state { version values } } }';
const SAVE =
  'mutation ($id: ID!, $set: JSON) { saveState(input: { threadId: $id, set: $set }) { userErrors { code } } }';

/** Each turn also rewrites a state key. The server is restarted before each reading, so none comes from memory. */
export async function measureStorage(bench) {
  const driver = threadhostDriver();
  let server = await bench.start(driver);
  const thread = await driver.createThread();
  const id = thread.threadId;
  const marks = {};
  let turns = 0;
  for (const mark of bench.quick ? [2, 20, 200] : [20, 200, 2000]) {
    for (; turns < mark; turns++) {
      await checkedTurn(driver, thread, turns);
      await driver.request(SAVE, { id, set: { [`key${turns % 10}`]: turns } });
    }
    await server.stop();
    const diskBytes = bytesUnder(server.place.dir);
    server = await bench.start(driver, server.place);
    const reads = await repeat({ count: 600 }, () => timed(() => driver.request(STATE, { id })));
    marks[mark] = { diskBytes, stateReadMs: percentile(reads.slice(300), 0.5) };
  }
  const [short, middle, long] = Object.values(marks);
  return { marks, bytesRatio: long.diskBytes / middle.diskBytes, stateReadRatio: long.stateReadMs / short.stateReadMs };
}

/** Ten minutes at full load. */
export async function measureSoak(bench) {
  const driver = threadhostDriver();
  const server = await bench.start(driver);
  const minutes = await repeat({ count: 10 }, () => load(driver, [server], { seconds: bench.quick ? 3 : 60 }));
  const each = (key) => minutes.map((minute) => minute[key]);
  return { runs: each('runs').reduce((a, b) => a + b), runsPerSecond: each('runsPerSecond'), rssMiB: each('rssMiB') };
}
