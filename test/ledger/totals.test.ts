import { Decimal } from 'decimal.js';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { TestClient } from '../support/client.ts';
import { forever, type Script } from '../support/scripted-model.ts';
import { ASSISTANT, recordRun, runsOf, startPricedServer, statisticsOf } from './priced-server.ts';

const Money = Decimal.clone({ precision: 50 });

// Rates that floats cannot hold, with more places than nanodollars.
const prices = {
  'local/large': { input: '3.333333333333', output: '15.1', cacheRead: '0.07' },
  'local/small': { input: '0.1', output: '0.700000000007' },
};

const FATES = ['answers', 'two calls', 'falls back', 'refused', 'breaks off', 'no usage', 'canceled'] as const;

const action = fc.record({
  as: fc.constantFrom('turn', 'turn', 'task', 'external', 'new session'),
  agent: fc.constantFrom('assistant', 'review', 'echo'),
  fate: fc.constantFrom(...FATES),
  input: fc.integer({ min: 3, max: 1_000_000 }),
  output: fc.integer({ min: 1, max: 10_000 }),
});
type Action = typeof action extends fc.Arbitrary<infer Value> ? Value : never;

/** The prompt is the action, and the answer repeats it, so each step of a pipeline meets the same fate. */
const script: Script = ({ prompt, model, toolResults }) => {
  const { fate, input, output } = JSON.parse(prompt) as Action;
  const usage = { usage: { input, output, cacheRead: Math.floor(input / 3) } };
  if (fate === 'refused') return { status: 400 };
  if (fate === 'falls back' && model === 'large') return { status: 503 };
  if (fate === 'no usage') return [prompt, { usage: null }];
  if (fate === 'answers' || fate === 'falls back') return [prompt, usage];
  if (toolResults.length === 0) return [{ tool: 'look' }, usage];
  return [prompt, fate === 'two calls' ? usage : fate === 'canceled' ? forever() : { drop: 'reset' }];
};

type Run = Awaited<ReturnType<typeof runsOf>>[number];
type Priced = { cost: Run['cost']; usage: Run['usage'] };

function sumOf(items: Priced[]) {
  const amounts = items.flatMap(({ cost }) => cost?.usd ?? []);
  const tokens = (field: 'inputTokens' | 'outputTokens' | 'cacheReadTokens') => {
    const counts = items.flatMap(({ usage }) => usage?.[field] ?? []);
    return counts.length === 0 ? null : counts.reduce((a, b) => a + b);
  };
  return {
    usd: amounts.length === 0 ? null : Money.sum(...amounts).toFixed(),
    unpricedRuns: items.filter(({ cost }) => cost?.complete === false).length,
    usage: {
      inputTokens: tokens('inputTokens'),
      outputTokens: tokens('outputTokens'),
      cacheReadTokens: tokens('cacheReadTokens'),
    },
  };
}

/** Plays the actions in one thread, and gives its id and its sessions' ids. */
async function play(client: TestClient, actions: Action[]) {
  const threadId = (await client.createThread({})).thread.id;
  const sessions: { id: string; agentName: string }[] = [];

  async function openSession(agent: string) {
    if (sessions[0]) await client.closeSession({ sessionId: sessions[0].id });
    sessions.unshift((await client.spawnSession({ threadId, agent })).session);
  }

  async function seeOut({ id }: { id: string }, { fate }: Action) {
    if (fate !== 'canceled') return client.finished(id);
    await client.runWhen(id, ({ cost, completedAt }) => cost ?? completedAt);
    return client.cancelRun({ runId: id });
  }

  const tasks: Promise<unknown>[] = [];
  for (const [at, step] of actions.entries()) {
    const { agent, input: inputTokens, output: outputTokens } = step;
    const prompt = JSON.stringify(step);
    if (step.as === 'external') {
      const modelId = step.fate === 'no usage' ? 'local/unpriced' : 'local/large';
      await recordRun(client, { threadId, modelId, usage: { inputTokens, outputTokens } });
    } else if (step.as === 'task') {
      tasks.push(
        seeOut((await client.dispatchTask({ threadId, name: `task${at}`, agent, input: prompt })).task.run, step),
      );
    } else {
      if (step.as === 'new session' || !sessions[0]) await openSession(agent);
      await seeOut((await client.querySession({ sessionId: sessions[0]!.id, prompt })).run, step);
    }
  }
  await Promise.all(tasks);
  return { threadId, sessions };
}

it('session, thread and tenant totals equal the sum of their runs, to the last digit', async () => {
  const { server } = await startPricedServer(script, {
    prices,
    agents: {
      assistant: { ...ASSISTANT, fallbacks: ['local/small'] },
      helper: { ...ASSISTANT, model: 'local/small' },
      panel: { executor: 'pipeline', pipeline: { parallel: ['assistant', { race: ['helper', 'assistant'] }] } },
      review: { executor: 'pipeline', pipeline: { sequence: ['assistant', 'panel'] } },
    },
  });
  const met = new Set<string>();
  let tenants = 0;

  const threads = fc.array(fc.array(action, { minLength: 2, maxLength: 6 }), { minLength: 1, maxLength: 3 });
  const totalsAddUp = fc.asyncProperty(threads, async (plans) => {
    const client = await server.withToken({ tenant: `tenant${tenants++}`, scope: 'WRITE' });
    const played = await Promise.all(plans.map((actions) => play(client, actions)));
    const runs = await runsOf(client);
    expect(runs).toHaveLength(plans.flat().length);

    for (const { threadId, sessions } of played) {
      expect((await client.thread(threadId)).totalCost).toMatchObject(
        sumOf(runs.filter((run) => run.threadId === threadId)),
      );
      for (const { id } of sessions) {
        expect((await client.session(id)).totalCost).toMatchObject(sumOf(runs.filter((run) => run.session?.id === id)));
      }
    }
    const { totalCost, byModel, byAgent } = await statisticsOf(client);
    expect(totalCost).toMatchObject(sumOf(runs));
    expect(Money.sum(0, ...byAgent.map((group) => group.totalCost.usd ?? 0)).toFixed()).toBe(totalCost.usd ?? '0');
    for (const { key, totalCost: ofModel } of byModel) {
      expect(ofModel).toMatchObject(sumOf(runs.flatMap((run) => run.charges).filter(({ modelId }) => modelId === key)));
    }
    for (const run of runs.filter(({ cost }) => cost?.usd)) {
      met.add(run.status).add(run.agentName).add(run.kind);
      if (run.failedTries.length > 0) met.add('fallback');
    }
  });

  await fc.assert(totalsAddUp, { seed: 5, numRuns: 15, endOnFailure: true });
  expect([...met]).toEqual(
    expect.arrayContaining(['COMPLETED', 'FAILED', 'CANCELED', 'fallback', 'review', 'TASK', 'EXTERNAL']),
  );
});
