import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { forever, type Script, startScriptedModel } from '../support/scripted-model.ts';
import { spawnServer } from '../support/server.ts';
import { PRICES } from './assistant.ts';
import { drive, toolCallsOf } from './driver.ts';

/** Each tool appends its name to a file. `slow` then waits for a step, which the model can hold up. */
async function spawnAssistant(script: Script, config = {}) {
  const model = await startScriptedModel(script);
  const server = await spawnServer(`
    import { appendFileSync } from 'node:fs';
    const tool = (name, effect, then = () => 'done') => ({
      description: name,
      effect,
      run(_, context) {
        appendFileSync('calls.txt', name + '\\n');
        return then(context);
      },
    });
    export default {
      ...${JSON.stringify({ providers: { local: model.provider() }, prices: PRICES, ...config })},
      agents: {
        helper: { executor: 'model', model: 'local/small' },
        assistant: {
          executor: 'model',
          model: 'local/large',
          tools: {
            quick: tool('quick', 'read'),
            slow: tool('slow', 'read', ({ step }) => step('helper', 'Wait')),
            send: tool('send', 'other'),
          },
        },
      },
    };`);
  const calls = () => readFileSync(join(server.folder, 'calls.txt'), 'utf8').split('\n').filter(Boolean).sort();
  return { model, server, calls, ...drive(server) };
}

describe('after kill -9', () => {
  it('a pending approval can still be answered, and nothing is run or paid for twice', async () => {
    const { model, server, calls, ask, read, answer, ended } = await spawnAssistant(({ index }) =>
      index === 0 ? ['One moment. ', { tool: 'send' }, { tool: 'quick' }] : 'Sent.',
    );
    const run = await ask('assistant');

    await server.restart();
    expect(await read(run)).toMatchObject({ status: 'AWAITING_INPUT', pendingApprovals: run.pendingApprovals });
    await answer(run.pendingApprovals[0], 'ALLOW');

    expect(await ended(run)).toMatchObject({ output: 'One moment. Sent.', cost: { usd: '0.0004', complete: true } });
    expect(calls()).toEqual(['quick', 'send']);
    expect(model.requests[1]!.messages.slice(1)).toMatchObject([
      { text: 'One moment. ', toolCalls: [{ name: 'send' }, { name: 'quick' }] },
      { text: 'done' },
      { text: 'done' },
    ]);
  });

  it('a tool that was running is not run again, and the next turn works, in a fork too', async () => {
    const { model, server, calls, begin, task, until, ended, reply, fork } = await spawnAssistant((request) => {
      if (request.unansweredCalls.length > 0) return { status: 400 };
      if (request.model === 'small') return [forever()];
      return request.prompt === 'And now?' ? 'Fine.' : [{ tool: 'slow' }, { tool: 'quick' }];
    });
    const [turn, background] = [await begin('assistant'), await task('assistant', 'Go', { wait: false })];
    for (const run of [turn, background]) {
      await until(run, (now) => now.steps.length > 0 && toolCallsOf(now)[1]?.status === 'COMPLETED');
    }

    await server.restart();

    for (const run of [await ended(turn), await ended(background)]) {
      expect(run).toMatchObject({ error: { code: 'INTERRUPTED' }, cost: { usd: '0.0002' } });
      expect(toolCallsOf(run)).toMatchObject([{ status: 'CANCELED' }, { status: 'COMPLETED' }]);
    }
    const forked = await fork(turn);
    expect((await reply(turn, 'And now?')).output).toBe('Fine.');
    expect((await reply(forked, 'And now?')).output).toBe('Fine.');
    expect(model.requests.at(-1)!.toolResults).toEqual([expect.stringContaining('may or may not'), 'done']);
    expect(calls()).toEqual(['quick', 'quick', 'slow', 'slow']);
  });
});
