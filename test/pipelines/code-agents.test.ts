import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { RunFailure } from '../../src/index.ts';
import { drive, partsOf } from '../models/driver.ts';
import { gate } from '../support/scripted-model.ts';
import { startServer } from '../support/server.ts';
import { AGENTS, code, outline } from './agents.ts';

async function startCode(run, options = {}) {
  const server = await startServer({ agents: { ...AGENTS, mine: code(run, options) } });
  return { server, ...drive(server) };
}

describe("a code agent's answer", () => {
  it.each([
    ['a', undefined, 'a', 'a'],
    ['', 'b', 'b', 'b'],
    ['a', 'ab', 'ab', 'ab'],
    ['a', 'b', 'ab', 'b'],
    ['', { at: new Date(0) }, '{"at":"1970-01-01T00:00:00.000Z"}', { at: '1970-01-01T00:00:00.000Z' }],
    ['a', [1], 'a', [1]],
    ['', false, 'false', false],
  ])('when it writes %j and returns %j', async (written, returned, output, result) => {
    const { task } = await startCode(({ write }) => {
      write(written);
      return returned;
    });

    expect(await task('mine')).toMatchObject({ status: 'COMPLETED', output, result, cost: null, modelId: null });
  });

  it('streams as it is written', async () => {
    const finish = gate();
    const { begin, until, ended } = await startCode(async ({ write, writeReasoning }) => {
      writeReasoning('Thinking');
      write('One');
      await finish;
      write(' two');
    });

    const run = await until(await begin('mine'), ({ output }) => output === 'One');
    finish.open();

    expect(partsOf(await ended(run))).toMatchObject([
      { channel: 'REASONING', text: 'Thinking' },
      { channel: 'ANSWER', text: 'One two' },
    ]);
  });

  it('is checked against its outputSchema', async () => {
    const { task } = await startCode(({ input }) => JSON.parse(input), { outputSchema: z.object({ n: z.number() }) });

    expect((await task('mine', '{"n":1,"extra":2}')).result).toEqual({ n: 1 });
    expect((await task('mine', '{"n":"one"}')).error?.message).toContain('outputSchema: n: ');
  });

  it.each([
    [new Error('It broke.'), { code: 'AGENT', message: 'It broke.' }],
    ['Just text', { code: 'AGENT', message: 'Just text' }],
    [new RunFailure('RATE_LIMITED', 'Busy.'), { code: 'RATE_LIMITED', message: 'Busy.' }],
    [new RunFailure('BUSY' as never, 'Later.'), { code: 'AGENT', message: 'BUSY is no code of a RunFailure: Later.' }],
  ])('is kept when it then throws %s', async (thrown, error) => {
    const { ask } = await startCode(({ write }) => {
      write('So far');
      throw thrown;
    });

    expect(await ask('mine')).toMatchObject({ output: 'So far', error });
  });
});

describe("a code agent's context", () => {
  it('holds the input, the conversation and whose run it is', async () => {
    const { ask, reply, newThread } = await startCode(({ input, history, runId, threadId, ownerId, tenant }) =>
      input === 'One' ? 'First.' : { input, history, runId, threadId, ownerId, tenant },
    );

    const run = await reply(await ask('mine', 'One', await newThread(undefined, 'user-7')), 'Two');

    expect(JSON.parse(run.output!)).toEqual({
      input: 'Two',
      history: [
        { role: 'user', text: 'One' },
        { role: 'assistant', text: 'First.' },
      ],
      runId: run.id,
      threadId: run.threadId,
      ownerId: 'user-7',
      tenant: 'default',
    });
  });

  it('reads and writes the state, and changing a copy changes nothing', async () => {
    const { task, newThread, stateOf } = await startCode(async ({ state, readState, setState, removeState }) => {
      state.list.push('changed');
      await setState({ count: state.count + 1 });
      await removeState('old');
      (await readState()).list.push('changed');
      return { before: state.count, now: await readState() };
    });

    const run = await task('mine', 'in', await newThread({ count: 1, old: true, list: [] }));

    expect(run.result).toEqual({ before: 1, now: { count: 2, list: [] } });
    expect(await stateOf(run)).toEqual({ count: 2, list: [], 'mine:result': run.result });
  });

  it('has a signal that fires at a cancel, after which nothing is written', async () => {
    const started = gate();
    const { begin, cancel, stateOf } = await startCode(async ({ signal, setState }) => {
      await new Promise((resolve) => {
        signal.addEventListener('abort', resolve);
        started.open();
      });
      await setState({ late: true });
    });
    const run = await begin('mine');
    await started;

    expect((await cancel(run)).status).toBe('CANCELED');
    expect(await stateOf(run)).toEqual({});
  });

  it('awaits other agents as steps, and may catch their failure or cancel them', async () => {
    const { task, stateOf } = await startCode(async ({ step }) => {
      const stop = new AbortController();
      const hanging = step('hang', '', { signal: stop.signal }).catch((error) => error.message);
      const sum = await step('increment', 41, { saveAs: 'sum' });
      stop.abort();
      return [sum, await hanging, await step('fail', '').catch((error) => error.code)];
    });

    const run = await task('mine');

    expect(run.result).toEqual([42, 'Step "hang": It was canceled.', 'AGENT']);
    expect(outline(run)).toEqual(['hang CANCELED', 'increment COMPLETED', 'fail FAILED']);
    expect((await stateOf(run)).sum).toBe(42);
  });

  it('cancels a step that was not awaited', async () => {
    const { task } = await startCode(async ({ step, readState }) => {
      step('hang', '');
      step('nobody', '');
      await step('echo', '');
      await readState();
    });

    const run = await task('mine');

    expect(run.status).toBe('COMPLETED');
    expect(outline(run)).toEqual(['hang CANCELED', 'echo COMPLETED']);
  });

  it('dispatches a task, and does not wait for it', async () => {
    const { server, ask } = await startCode(({ dispatch }) => dispatch({ name: 'later', agent: 'hang', input: 'x' }));

    const run = await ask('mine');

    expect((await server.thread(run.threadId)).tasks.nodes).toMatchObject([
      { id: run.output, name: 'later', result: null, triggeredBy: { id: run.id } },
    ]);
  });

  it('refuses bad arguments by name', async () => {
    const mistakes = {
      'There is no agent "nobody"': ({ step }) => step('nobody', ''),
      'limits.stepDepth': ({ step, input }) => step('mine', input),
      'step: agent: ': ({ step }) => step({ agent: 'echo' }),
      'setState: expected an object': ({ setState }) => setState('key', 'value'),
      'removeState: 0: ': ({ removeState }) => removeState(['key']),
      'dispatch: delivery: ': ({ dispatch }) => dispatch({ name: 'a', agent: 'echo', delivery: 'soon' }),
      'dispatch: timeoutSeconds: ': ({ dispatch }) => dispatch({ name: 'a', agent: 'echo', timeoutSeconds: -1 }),
      'dispatch: name: missing': ({ dispatch }) => dispatch({ agent: 'echo' }),
      'Expected text to write': ({ write }) => write(7),
      BigInt: () => 1n,
    };
    const { ask, stateOf } = await startCode((context) => mistakes[context.input](context));

    for (const cause of Object.keys(mistakes)) {
      const run = await ask('mine', cause);
      expect(run.error, cause).toEqual({ code: 'AGENT', message: expect.stringContaining(cause) });
      expect(await stateOf(run)).toEqual({});
    }
  });
});
