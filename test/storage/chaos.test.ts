import { expect, it } from 'vitest';
import { dialect } from '../support/database.ts';
import { runChaos } from './chaos/chaos.ts';

it('loses nothing while processes and connections fail under load', { timeout: 400_000 }, async () => {
  const { runsByOutcome, repeatedRequests, resumedSubscriptions } = await runChaos({
    dialect,
    seed: 'short',
    faults: 8,
    runs: 100,
  });

  // The faults did hit callers.
  expect(repeatedRequests).toBeGreaterThan(0);
  expect(resumedSubscriptions).toBeGreaterThan(0);
  expect(runsByOutcome.COMPLETED).toBeGreaterThan(50);
});
