import { describe, expect, it } from 'vitest';
import { fallback, loop, map, parallel, race, route, saveAs, sequence, tap, timeout } from '../../src/index.ts';
import { gate } from '../support/scripted-model.ts';
import { code, outline, startPipeline } from './agents.ts';

describe('a pipeline, as data and by builders', () => {
  it.each([
    ['sequence', { sequence: ['upper', 'exclaim'] }, sequence('upper', 'exclaim'), 'a', 'A!'],
    ['parallel', { parallel: ['upper', 'exclaim'] }, parallel(['upper', 'exclaim']), 'a', ['A', 'a!']],
    ['parallel by name', { parallel: { x: 'upper' } }, parallel({ x: 'upper' }), 'a', { x: 'A' }],
    ['race', { race: ['hang', 'fail', 'upper'] }, race('hang', 'fail', 'upper'), 'a', 'A'],
    ['fallback', { fallback: ['fail', 'upper', 'hang'] }, fallback('fail', 'upper', 'hang'), 'a', 'A'],
    [
      'loop',
      { loop: { agent: 'increment', saveAs: 'n' }, until: { state: 'n', equals: 3 }, max: 9 },
      loop(saveAs('n', 'increment'), { until: { state: 'n', equals: 3 }, max: 9 }),
      '0',
      3,
    ],
    [
      'route',
      { route: { a: 'fail', 'a!': 'upper' }, on: { step: 'upper', field: 'X' }, otherwise: 'exclaim' },
      route({ a: 'fail', 'a!': 'upper' }, { on: { step: 'upper', field: 'X' }, otherwise: 'exclaim' }),
      '{"x":"b"}',
      '{"x":"b"}!',
    ],
    [
      'map',
      { map: 'upper', concurrency: 2 },
      map('upper', { concurrency: 2 }),
      '["a","b",{"c":1}]',
      ['A', 'B', '{"C":1}'],
    ],
    ['timeout', { timeout: 'upper', seconds: 600 }, timeout('upper', { seconds: 600 }), 'a', 'A'],
    ['tap', { sequence: [{ tap: 'upper' }, { tap: 'fail' }] }, sequence(tap('upper'), tap('fail')), 'a', 'a'],
  ])('runs %s', async (_, data, built, input, result) => {
    const { task } = await startPipeline(data, { built: { executor: 'pipeline', pipeline: built } });

    expect((await task('flow', input)).result).toEqual(result);
    expect((await task('built', input)).result).toEqual(result);
  });
});

describe('a step', () => {
  it('is a run of its own, whose cost counts once', async () => {
    const inner = { executor: 'pipeline', pipeline: parallel(['assistant', 'cheap']) };
    const cheap = { executor: 'model', model: 'local/small' };
    const { server, ask } = await startPipeline(sequence('upper', 'inner'), { inner, cheap });

    const run = await ask('flow', 'a');

    expect(run).toMatchObject({ output: '["Hello.","Hello."]', cost: { usd: '0.0003', complete: true } });
    expect((await server.run(run.id)).steps).toMatchObject([
      { kind: 'STEP', agentName: 'upper', output: 'A', cost: null },
      {
        agentName: 'inner',
        steps: [
          { prompt: 'A', modelId: 'local/large', cost: { usd: '0.0002' } },
          { prompt: 'A', modelId: 'local/small', cost: { usd: '0.0001' } },
        ],
      },
    ]);
    const thread = await server.thread(run.threadId);
    expect(thread.totalCost.usd).toBe('0.0003');
    expect(thread.messages.nodes.map(({ text }) => text)).toEqual(['a', run.output]);
  });

  it('stores its output under a key, which a later system prompt reads', async () => {
    const writer = { executor: 'model', model: 'local/large', systemPrompt: 'Use {loud} and {both}.' };
    const pipeline = sequence(saveAs('loud', 'upper'), saveAs('both', parallel(['echo', 'exclaim'])), 'writer');
    const { model, task, stateOf } = await startPipeline(pipeline, { writer });

    const run = await task('flow', 'a');

    expect(model.requests[0]!.system).toBe('Use A and ["A","A!"].');
    expect(await stateOf(run)).toEqual({ loud: 'A', both: ['A', 'A!'], 'flow:result': 'Hello.' });
  });

  it('takes no permit, so nested pipelines finish with one', async () => {
    const inner = { executor: 'pipeline', pipeline: parallel(['upper', 'exclaim']) };
    const config = { dispatcher: { maxConcurrent: 1 } };
    const { task } = await startPipeline(map('inner'), { inner }, undefined, config);

    expect((await task('flow', '["a","b"]')).result).toEqual([
      ['A', 'a!'],
      ['B', 'b!'],
    ]);
  });

  it('that fails ends a sequence, with its own code and its name', async () => {
    const { task, stateOf } = await startPipeline(sequence('assistant', 'upper'), {}, () => ({
      status: 401,
      message: 'No',
    }));

    const run = await task('flow');

    expect(run.error?.code).toBe('AUTHENTICATION');
    expect(outline(run)).toEqual(['assistant FAILED']);
    expect(await stateOf(run)).toEqual({ 'flow:error': 'Agent failed: Step "assistant": local/large: HTTP 401: No' });
  });
});

describe('a failure', () => {
  it.each([
    ['in parallel cancels the rest', parallel(['hang', 'fail']), 'It broke.', ['hang CANCELED', 'fail FAILED']],
    ['in a map starts no further item', map('fail', { concurrency: 1 }), 'It broke.', ['fail FAILED']],
    ['of every runner fails a race', race('fail', 'fail'), 'It broke.', ['fail FAILED', 'fail FAILED']],
    [
      'of every fallback reports the first',
      fallback(timeout('hang', { seconds: 0.05 }), 'fail'),
      'its timeout of 0.05 s',
      ['hang CANCELED', 'fail FAILED'],
    ],
    ['of a route names the routes', route({ x: 'upper', y: 'upper' }, { on: {} }), 'The routes are x, y.', []],
    [
      'of a map quotes what is no list',
      map('upper', { over: { state: 'missing' } }),
      'map needs a list, but got "null"',
      [],
    ],
  ])('%s', async (_, pipeline, message, steps) => {
    const run = await (await startPipeline(pipeline)).task('flow', '[1,2,3]');

    expect(run.error?.message).toContain(message);
    expect(outline(run)).toEqual(steps);
  });
});

describe('a route', () => {
  const routes = { billing: 'upper', shipping: 'exclaim' };

  it("follows a model's answer, however it is dressed, and passes on its own input", async () => {
    const { task } = await startPipeline(route(routes, { on: { step: 'assistant' } }), {}, () => ' **Shipping.**\n');

    expect((await task('flow', 'where is it')).result).toBe('where is it!');
  });

  it('follows the state', async () => {
    const { task, newThread } = await startPipeline(route(routes, { on: { state: 'ticket', field: 'queue.name' } }));

    expect((await task('flow', 'pay', await newThread({ ticket: { queue: { name: 'billing' } } }))).result).toBe('PAY');
  });
});

describe('a loop', () => {
  it("ends when a step's verdict holds", async () => {
    const judge = code(({ input }) => ({ approved: input.length > 2 }));
    const { task } = await startPipeline(loop('exclaim', { until: { step: 'judge', field: 'approved' }, max: 9 }), {
      judge,
    });

    expect(await task('flow', 'a')).toMatchObject({ result: 'a!!', truncated: false });
  });

  it('that reaches its maximum gives its last output, marked as truncated', async () => {
    const { task } = await startPipeline(loop('exclaim', { until: { state: 'never' }, max: 3 }));

    expect(await task('flow', 'a')).toMatchObject({ result: 'a!!!', truncated: true });
  });

  it('stops at limits.stepsPerRun', async () => {
    const config = { limits: { stepsPerRun: 5 } };
    const { task } = await startPipeline(loop('echo', { until: { state: 'never' }, max: 99 }), {}, undefined, config);

    const run = await task('flow');

    expect(run.error?.message).toContain('limits.stepsPerRun is 5');
    expect(run.steps).toHaveLength(5);
  });
});

describe('a map', () => {
  it("keeps to its concurrency, and to the list's order", async () => {
    const lastStarted = gate();
    let running = 0;
    let most = 0;
    const work = code(async ({ input, readState }) => {
      most = Math.max(most, ++running);
      if (input === 'e') lastStarted.open();
      await (input === 'a' ? lastStarted : readState());
      running--;
      return input;
    });
    const { task } = await startPipeline(map('work', { concurrency: 2 }), { work });

    expect((await task('flow', '["a","b","c","d","e"]')).result).toEqual(['a', 'b', 'c', 'd', 'e']);
    expect(most).toBe(2);
  });

  it("takes an empty list, and a list in a model's Markdown fence", async () => {
    const pipeline = sequence('assistant', map('upper', { over: { field: 'items' } }));
    const { task } = await startPipeline(pipeline, {}, ({ prompt }) => `\`\`\`json\n{"items": ${prompt}}\n\`\`\``);

    expect((await task('flow', '[]')).result).toEqual([]);
    expect((await task('flow', '["a"]')).result).toEqual(['A']);
  });
});
