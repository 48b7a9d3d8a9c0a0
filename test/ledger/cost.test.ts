import { describe, expect, it } from 'vitest';
import { forever, inTurn, PROVIDER_TYPES, startScriptedModel } from '../support/scripted-model.ts';
import { startServer } from '../support/server.ts';
import { ASSISTANT, startPricedServer, statisticsOf } from './priced-server.ts';

const ask = { agent: 'assistant', prompt: 'Hello', wait: true };

describe("a run's cost", () => {
  it("takes cached input at its own rate, in each provider's format", async () => {
    const model = await startScriptedModel(() => ['Hi.', { usage: { input: 1000, cacheRead: 900, output: 20 } }]);
    const each = <Value>(entry: (type: (typeof PROVIDER_TYPES)[number]) => [string, Value]) =>
      Object.fromEntries(PROVIDER_TYPES.map(entry));
    const server = await startServer({
      providers: each((type) => [type, model.provider(type)]),
      prices: each((type) => [`${type}/m`, { input: '10', cacheRead: '1', output: '0' }]),
      agents: each((type) => [type, { executor: 'model', model: `${type}/m` }]),
    });
    for (const agent of PROVIDER_TYPES) {
      expect((await server.spawnSession({ ...ask, agent })).run, agent).toMatchObject({
        usage: { inputTokens: 1000, cacheReadTokens: 900, outputTokens: 20 },
        cost: { usd: '0.0019', source: 'CONFIGURATION', complete: true },
      });
    }
  });

  it('holds the first call, and is marked incomplete, after a cancel during the second', async () => {
    const { server, model } = await startPricedServer(inTurn([{ tool: 'look' }], ['Well', forever()]));
    const { run, session } = await server.spawnSession({ ...ask, wait: false });
    await model.request(1);
    expect((await server.cancelRun({ runId: run.id })).run).toMatchObject({
      status: 'CANCELED',
      cost: { usd: '0.1', complete: false },
    });
    expect((await server.session(session.id)).totalCost).toMatchObject({ usd: '0.1', unpricedRuns: 1 });
    expect((await statisticsOf(server)).totalCost).toMatchObject({ usd: '0.1', unpricedRuns: 1 });
  });

  it("is at the fallback's price after a 503", async () => {
    const { server } = await startPricedServer(({ model }) => (model === 'large' ? { status: 503 } : 'Hi.'), {
      agents: { assistant: { ...ASSISTANT, fallbacks: ['local/small'] } },
    });
    expect((await server.spawnSession(ask)).run).toMatchObject({
      requestedModelId: 'local/large',
      modelId: 'local/small',
      failedTries: [{ modelId: 'local/large' }],
      cost: { usd: '0.05', complete: true },
    });
    expect((await statisticsOf(server)).byModel).toMatchObject([{ key: 'local/small', totalCost: { usd: '0.05' } }]);
  });

  it('is exact from a server that reports usage only when asked, and unknown from one that never does', async () => {
    const { server } = await startPricedServer(({ prompt, body }) =>
      prompt === 'when asked' && body.stream_options?.include_usage ? 'Hi.' : ['Hi.', { usage: null }],
    );
    expect((await server.spawnSession({ ...ask, prompt: 'when asked' })).run).toMatchObject({
      usage: { inputTokens: 10, outputTokens: 5 },
      cost: { usd: '0.1' },
    });
    const { run, session } = await server.spawnSession({ ...ask, prompt: 'never' });
    expect(run).toMatchObject({ usage: null, cost: { usd: null, source: 'UNKNOWN', complete: false } });
    expect(session.totalCost).toMatchObject({ usd: null, unpricedRuns: 1, usage: { inputTokens: null } });
  });

  it("is null with no model, and unknown for a local model that has a famous one's name", async () => {
    const { server } = await startPricedServer();
    expect((await server.spawnSession({ ...ask, agent: 'echo' })).run.cost).toBeNull();
    expect((await server.spawnSession({ ...ask, model: 'local/gpt-4o' })).run).toMatchObject({
      usage: { inputTokens: 10 },
      cost: { usd: null, source: 'UNKNOWN' },
    });
  });

  it('outlasts a change of prices, and its thread', async () => {
    const { server } = await startPricedServer();
    const { run } = await server.spawnSession(ask);
    await server.restart({ prices: { 'local/large': { input: '1', output: '1' } } });
    await server.deleteThread({ threadId: run.threadId });
    expect(await server.run(run.id)).toMatchObject({ prompt: null, output: null, cost: { usd: '0.1' } });
    expect(await statisticsOf(server)).toMatchObject({ runs: 1, totalCost: { usd: '0.1' } });
  });
});
