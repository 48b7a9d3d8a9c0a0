import { REPLY } from './script.mjs';

export const percentile = (values, share) => Float64Array.from(values).sort()[Math.ceil(share * values.length) - 1];

export const spread = (values) => ({
  p50: percentile(values, 0.5),
  p95: percentile(values, 0.95),
  p99: percentile(values, 0.99),
});

export const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

/** Takes steps until it has `count` or the seconds are over, whichever comes first. */
export async function repeat({ count = Infinity, seconds = Infinity, lanes = 1 }, step) {
  const deadline = performance.now() + seconds * 1000;
  const results = [];
  let started = 0;
  const lane = async () => {
    while (started < count && performance.now() < deadline) results.push(await step(started++));
  };
  await Promise.all(times(lanes, lane));
  return results;
}

export async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** One turn, whose reply is checked against what the model sent. */
export async function checkedTurn(driver, threadId, index = 0) {
  const result = await driver.turn(threadId, `Question number ${index + 1}, please.`);
  if (result.text.trim() !== REPLY.trim()) throw new Error(`Wrong reply: ${JSON.stringify(result.text)}`);
  return result;
}

export const freshTurn = async (driver) => checkedTurn(driver, await driver.createThread());
