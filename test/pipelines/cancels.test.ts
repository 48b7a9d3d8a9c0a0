import { describe, expect, it } from 'vitest';
import { fallback, map, parallel, race, sequence, tap } from '../../src/index.ts';
import { forever, gate } from '../support/scripted-model.ts';
import { code, outline, startPipeline } from './agents.ts';

const streamForever = () => ['Working', forever()];

describe('canceling', () => {
  it('a pipeline reaches every nested step, hangs up on the model, and starts nothing more', async () => {
    const inner = { executor: 'pipeline', pipeline: fallback(race('assistant', tap('caller')), 'assistant') };
    const caller = code(({ step }) => step('assistant', 'Deep').catch(() => step('assistant', 'Again')));
    const pipeline = sequence(parallel(['inner', map('assistant', { concurrency: 1 })]), 'assistant');
    const { model, task, watch, runsOf, cancel, stateOf } = await startPipeline(
      pipeline,
      { inner, caller },
      streamForever,
    );
    const run = await task('flow', '[1,2]', { wait: false });
    const areStreaming = (runs) => runs.filter(({ output }) => output === 'Working').length === 3;
    await watch(run, () => runsOf(run), areStreaming);

    await cancel(run);

    expect((await runsOf(run)).map(({ status }) => status)).toEqual(Array(6).fill('CANCELED'));
    expect(await Promise.all(model.requests.map(({ closed }) => closed))).toEqual(Array(3).fill('aborted'));
    expect(await stateOf(run)).toEqual({ 'flow:error': 'Canceled' });
  });

  it('one step lets a fallback go on', async () => {
    const { task, until, cancel, ended } = await startPipeline(fallback('hang', 'upper'));
    const run = await until(await task('flow', 'a', { wait: false }), ({ steps }) => steps[0]);

    await cancel(run.steps[0]!);

    expect((await ended(run)).output).toBe('A');
  });

  it('a pipeline by its own timeout cancels its steps', async () => {
    const { task } = await startPipeline('hang');

    const run = await task('flow', 'a', { timeoutSeconds: 1 });

    expect(run.error?.code).toBe('TIMEOUT');
    expect(outline(run)).toEqual(['hang CANCELED']);
  });
});

describe('the losers of a race', () => {
  it('are canceled, and what they spent is counted', async () => {
    const loserIsStreaming = gate();
    const cheap = { executor: 'model', model: 'local/small' };
    const { model, server, task } = await startPipeline(
      race(sequence('assistant', 'assistant'), 'cheap'),
      { cheap },
      (request) => {
        if (request.model === 'small') return [loserIsStreaming, 'Won.'];
        if (request.prompt === 'in') return 'Halfway.';
        loserIsStreaming.open();
        return streamForever();
      },
    );

    const run = await task('flow');

    expect(run).toMatchObject({ result: 'Won.', cost: { usd: '0.0003', complete: false } });
    expect(outline(run)).toEqual(['assistant COMPLETED', 'cheap COMPLETED', 'assistant CANCELED']);
    expect(await model.requests[2]!.closed).toBe('aborted');
    expect((await server.thread(run.threadId)).totalCost).toMatchObject({ usd: '0.0003', unpricedRuns: 1 });
  });

  it('no longer await an approval', async () => {
    const finish = gate();
    const sender = {
      executor: 'model',
      model: 'local/large',
      tools: { send: { description: '', run: () => 'Sent.' } },
    };
    const agents = { sender, slow: code(() => finish.then(() => 'Won.')) };
    const { task, ended } = await startPipeline(race('sender', 'slow'), agents, () => [{ tool: 'send' }]);
    const run = await task('flow');
    expect(run.status).toBe('AWAITING_INPUT');

    finish.open();

    expect(await ended(run)).toMatchObject({ status: 'COMPLETED', output: 'Won.', pendingApprovals: [] });
  });
});
