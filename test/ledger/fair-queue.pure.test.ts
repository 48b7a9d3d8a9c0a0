import { expect, it } from 'vitest';
import { createFairQueue } from '../../src/store/statistics/fair-queue.ts';

it("one caller's many statistics neither starve another's nor pile up without end", async () => {
  const inTurn = createFairQueue();
  const served: string[] = [];
  const ask = (caller: string) => inTurn(caller, async () => served.push(caller));
  const waiting = Array.from({ length: 1000 }, () => ask('busy'));
  const [refused] = await Promise.allSettled([ask('busy'), ask('modest'), ...waiting]);
  expect(refused).toMatchObject({ reason: { code: 'LIMIT_EXCEEDED' } });
  expect(served.indexOf('modest')).toBe(1);
  expect(await ask('busy')).toBe(1002);
});
