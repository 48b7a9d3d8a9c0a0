import { describe, expect, it, vi } from 'vitest';
import { inTurn } from '../support/scripted-model.ts';
import { startAssistant } from './assistant.ts';
import { toolCallsOf } from './driver.ts';

const callThenAnswer = ({ messages }) => (messages.at(-1).role === 'tool' ? 'Done.' : [{ tool: 'send' }]);

async function startSender(script = callThenAnswer, options = {}, setup = {}) {
  const send = vi.fn(() => 'Sent.');
  const tools = { send: { description: 'Sends the mail.', run: send } };
  return { send, ...(await startAssistant(script, { tools, ...options }, setup)) };
}

describe('the permission mode', () => {
  it.each([
    ['reject-all', { read: 'DENIED', edit: 'DENIED', other: 'DENIED' }],
    ['prompt', { read: 'COMPLETED', edit: 'AWAITING_INPUT', other: 'AWAITING_INPUT' }],
    ['accept-edits', { read: 'COMPLETED', edit: 'COMPLETED', other: 'AWAITING_INPUT' }],
    ['bypass-permissions', { read: 'COMPLETED', edit: 'COMPLETED', other: 'COMPLETED' }],
  ])("%s decides by each tool's effect", async (permissionMode, expected) => {
    const effects = Object.keys(expected);
    const ran: string[] = [];
    const tools = Object.fromEntries(
      effects.map((effect) => [effect, { description: '', effect, run: () => ran.push(effect) }]),
    );
    const { ask } = await startAssistant(
      inTurn(
        effects.map((tool) => ({ tool })),
        'Done.',
      ),
      { tools, permissionMode },
    );

    const calls = toolCallsOf(await ask('assistant'));

    expect(Object.fromEntries(calls.map(({ name, status }) => [name, status]))).toEqual(expected);
    expect(ran).toEqual(effects.filter((effect) => expected[effect] === 'COMPLETED'));
  });

  it('can be narrowed for a session', async () => {
    const { ask } = await startSender(callThenAnswer, { permissionMode: 'bypass-permissions' });

    expect((await ask('assistant', 'Hi', { permissionMode: 'PROMPT' })).status).toBe('AWAITING_INPUT');
  });
});

describe('an approval', () => {
  it('holds the tool back until it is allowed, and costs no further model call', async () => {
    const { model, send, ask, answer, ended } = await startSender();

    const run = await ask('assistant');
    expect(run).toMatchObject({ status: 'AWAITING_INPUT', pendingApprovals: [{ name: 'send' }] });
    expect(send).not.toHaveBeenCalled();
    await answer(run.pendingApprovals[0], 'ALLOW', 'Be polite.');

    expect(await ended(run)).toMatchObject({ output: 'Done.', cost: { usd: '0.0004', complete: true } });
    expect(send).toHaveBeenCalledOnce();
    expect(model.requests[1]!.toolResults).toEqual(['Sent.\n\nThe user allowed this call. They said: Be polite.']);
  });

  it('waits for every answer of a reply, and passes a denial on', async () => {
    const script = inTurn([{ tool: 'send' }, { tool: 'send' }], 'Done.');
    const { model, send, ask, answer, read, ended } = await startSender(script);
    const run = await ask('assistant');

    await answer(run.pendingApprovals[1], 'ALLOW');
    expect((await read(run)).status).toBe('AWAITING_INPUT');
    await answer(run.pendingApprovals[0], 'DENY', 'Wrong address.');

    expect(toolCallsOf(await ended(run))).toMatchObject([{ status: 'DENIED' }, { status: 'COMPLETED' }]);
    expect(send).toHaveBeenCalledOnce();
    expect(model.requests[1]!.toolResults).toEqual(['The user denied this call. They said: Wrong address.', 'Sent.']);
  });

  it('is asked for again, unless it was given for the session', async () => {
    const { send, ask, answer, ended, reply } = await startSender();
    const first = await ask('assistant');
    await answer(first.pendingApprovals[0], 'ALLOW');
    await ended(first);

    const second = await reply(first, 'Again');
    await answer(second.pendingApprovals[0], 'ALLOW_FOR_SESSION');
    await ended(second);

    expect((await reply(first, 'Once more')).status).toBe('COMPLETED');
    expect(send).toHaveBeenCalledTimes(3);
    expect((await ask('assistant')).status).toBe('AWAITING_INPUT');
  });

  it('does not restart the count of maxTurns', async () => {
    const { model, ask, answer, ended } = await startSender(() => [{ tool: 'send' }], { maxTurns: 3 });
    const run = await ask('assistant');

    await answer(run.pendingApprovals[0], 'ALLOW_FOR_SESSION');

    expect((await ended(run)).truncated).toBe(true);
    expect(model.requests).toHaveLength(3);
  });

  it('turns into a denial when nobody answers', async () => {
    const config = { approvals: { expireSeconds: 0.2 } };
    const { model, send, begin, ended } = await startSender(callThenAnswer, {}, { config });

    expect(toolCallsOf(await ended(await begin('assistant')))).toMatchObject([{ status: 'DENIED' }]);
    expect(send).not.toHaveBeenCalled();
    expect(model.requests[1]!.toolResults[0]).toContain('Nobody answered in time.');
  });

  it('ends with a cancel, and the next turn works', async () => {
    const { model, send, ask, cancel, reply } = await startSender(inTurn([{ tool: 'send' }], 'Fine.'));
    const run = await ask('assistant');

    expect(await cancel(run)).toMatchObject({ status: 'CANCELED', pendingApprovals: [] });
    expect((await reply(run, 'Never mind')).output).toBe('Fine.');
    expect(model.requests[1]!.unansweredCalls).toEqual([]);
    expect(send).not.toHaveBeenCalled();
  });

  it('of a step makes its pipeline wait, and then go on', async () => {
    const agents = { mailing: { executor: 'pipeline', pipeline: { sequence: ['assistant', 'echo'] } } };
    const { send, task, answer, ended } = await startSender(callThenAnswer, {}, { agents });

    const run = await task('mailing');
    expect(run).toMatchObject({ status: 'AWAITING_INPUT', steps: [{ status: 'AWAITING_INPUT' }] });
    await answer(run.pendingApprovals[0], 'ALLOW');

    expect(await ended(run)).toMatchObject({ status: 'COMPLETED', output: 'Done.' });
    expect(send).toHaveBeenCalledOnce();
  });
});
