import { describe, expect, it } from 'vitest';
import type { CompleteRunInput } from '../generated/graphql.ts';
import { startServer } from '../support/server.ts';
import { PRICES, statisticsOf } from './priced-server.ts';

const usage = { inputTokens: 10, outputTokens: 5 };

async function startExternalRun(config = {}) {
  const server = await startServer({ prices: PRICES, ...config });
  const threadId = (await server.createThread({})).thread.id;
  const start = { threadId, agent: 'translator', modelId: 'local/large', idempotencyKey: 'first' };
  const { run } = await server.startRun(start);
  return { server, threadId, runId: run.id, start };
}

describe('a run that is executed elsewhere', () => {
  it('streams to subscribers, and closes like any other, priced by the model that answered', async () => {
    const { server, threadId, runId } = await startExternalRun();
    const events = server.follow(threadId);
    await server.appendRunOutput({ runId, text: 'Bon' });
    await events.find({ text: 'Bon', offset: 0 });
    const { run } = await server.completeRun({
      runId,
      status: 'COMPLETED',
      output: 'Bonjour',
      modelId: 'local/small',
      usage,
    });
    await events.find({ runStatus: 'COMPLETED' });
    await events.find({ text: 'jour', offset: 3 });
    expect(run).toMatchObject({
      kind: 'EXTERNAL',
      output: 'Bonjour',
      requestedModelId: 'local/large',
      modelId: 'local/small',
      eventCount: events.items.length,
      cost: { usd: '0.05', source: 'CONFIGURATION', complete: true },
    });
    expect((await server.thread(threadId)).totalCost).toMatchObject({ usd: '0.05', unpricedRuns: 0 });
  });

  it('can have each call repeated, also at once and after a restart, and is charged once', async () => {
    const { server, runId, start } = await startExternalRun();
    const piece = { runId, text: 'Bon', offset: 0 };
    const completion = { runId, status: 'COMPLETED', usage } as const;
    await server.appendRunOutput(piece);
    await server.restart();
    expect((await server.startRun(start)).run.id).toBe(runId);
    expect((await server.appendRunOutput(piece)).run.output).toBe('Bon');
    await Promise.all([server.completeRun(completion), server.completeRun(completion)]);
    expect((await server.completeRun(completion)).run).toMatchObject({ output: 'Bon', modelId: 'local/large' });
    expect(await statisticsOf(server)).toMatchObject({ runs: 1, totalCost: { usd: '0.1' } });
  });

  it('is closed by one of two different completions, and takes no more text', async () => {
    const { server, runId } = await startExternalRun();
    const outcomes = await Promise.allSettled(
      ['1', '2'].map((costUsd) => server.completeRun({ runId, status: 'COMPLETED', modelId: 'x/y', costUsd })),
    );
    expect(outcomes.filter(({ status }) => status === 'rejected')).toMatchObject([{ reason: { code: 'CONFLICT' } }]);
    const usd = outcomes[0]!.status === 'fulfilled' ? '1' : '2';
    expect((await server.run(runId)).cost).toEqual({ usd, source: 'REPORTED', complete: true });
    await expect(server.appendRunOutput({ runId, text: 'More' })).rejects.toMatchObject({ code: 'CONFLICT' });
  });

  it('stays as it was after a completion that makes no sense', async () => {
    const { server, runId } = await startExternalRun();
    await server.appendRunOutput({ runId, text: 'Bon' });
    const before = await server.run(runId);
    const cases: [Partial<CompleteRunInput>, string, string][] = [
      [{ status: 'RUNNING' }, 'INVALID_INPUT', 'status'],
      [{ status: 'FAILED' }, 'INVALID_INPUT', 'error'],
      [{ error: { code: 'AGENT', message: 'No.' } }, 'INVALID_INPUT', 'error'],
      [{ costUsd: '-1' }, 'INVALID_INPUT', 'costUsd'],
      [{ usage: { outputTokens: -1 } }, 'INVALID_INPUT', 'outputTokens'],
      [{ usage: { inputTokens: 5, cacheReadTokens: 6 } }, 'INVALID_INPUT', 'inputTokens'],
      [{ output: 'Hello' }, 'CONFLICT', 'output'],
    ];
    for (const [input, code, field] of cases) {
      const completing = server.completeRun({ runId, status: 'COMPLETED', ...input });
      await expect(completing).rejects.toMatchObject({ code, field: expect.arrayContaining([field]) });
    }
    await expect(server.appendRunOutput({ runId, text: 'r', offset: 6 })).rejects.toMatchObject({ code: 'CONFLICT' });
    expect(await server.run(runId)).toEqual(before);
  });

  it('times out when it is never completed, and is not taken as free', async () => {
    const { server, runId } = await startExternalRun({ externalRuns: { timeoutSeconds: 0.05 } });
    expect(await server.finished(runId)).toMatchObject({
      error: { code: 'TIMEOUT' },
      cost: { usd: null, source: 'UNKNOWN' },
    });
    await expect(server.completeRun({ runId, status: 'COMPLETED' })).rejects.toMatchObject({
      code: 'CONFLICT',
      message: expect.stringContaining('FAILED (TIMEOUT)'),
    });
  });

  it('can be canceled, and keeps its text', async () => {
    const { server, runId } = await startExternalRun();
    await server.appendRunOutput({ runId, text: 'Bon' });
    expect((await server.cancelRun({ runId })).run).toMatchObject({ status: 'CANCELED', output: 'Bon' });
  });

  it('has keys taken out of its error, which end users read', async () => {
    const { server, runId } = await startExternalRun();
    const error = { code: 'AUTHENTICATION', message: `Incorrect key sk-${'a1'.repeat(16)}.` } as const;
    expect((await server.completeRun({ runId, status: 'FAILED', error })).run.error).toEqual({
      ...error,
      message: 'Incorrect key [redacted].',
    });
  });
});

it("completeRun cannot close one of the server's own runs", async () => {
  const server = await startServer();
  const { run } = await server.spawnSession({ agent: 'echo', prompt: 'Hello' });
  await expect(server.completeRun({ runId: run.id, status: 'CANCELED' })).rejects.toMatchObject({
    code: 'INVALID_INPUT',
  });
});
