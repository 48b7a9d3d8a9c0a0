import { describe, expect, it } from 'vitest';
import { FollowTasksDocument } from '../generated/graphql.ts';
import { forever, gate, inTurn } from '../support/scripted-model.ts';
import { openSession, stateOf, wait, withModel } from './fixture.ts';

const DISPATCHER = `query ($id: ID!, $name: String!) {
  thread(id: $id) { dispatcher { maxConcurrent availablePermits activeCount isRunning(name: $name) } }
}`;

describe('a task', () => {
  it('writes its result or its error, and removes the other key', async () => {
    const { server } = await withModel(inTurn('Fine', { status: 400, message: 'Bad request' }, 'Fine again'));
    const { threadId, dispatch } = await openSession(server);
    expect(await dispatch('check', 'x', wait)).toMatchObject({ status: 'COMPLETED', result: 'Fine', error: null });
    const failed = await dispatch('check', 'x', wait);
    expect(failed).toMatchObject({ result: null, error: expect.stringMatching(/^Agent failed: .*Bad request/) });
    expect(await stateOf(server, threadId)).toEqual({ 'check:error': failed.error });
    await dispatch('check', 'x', wait);
    expect(await stateOf(server, threadId)).toEqual({ 'check:result': 'Fine again' });
  });

  it('gets the latest exchange by default, and keeps what it says out of the conversation', async () => {
    const { server, model } = await withModel();
    const { threadId, ask } = await openSession(server);
    await ask('Hi', wait);
    await server.dispatchTask({ threadId, name: 'check', agent: 'checker', ...wait });
    expect(model.requests[1]?.messages).toMatchObject([{ text: 'User: Hi\n\nAssistant: Hello.' }]);
    expect((await server.thread(threadId)).messages.nodes).toHaveLength(2);
  });

  it('waits for a permit, with the state as it was at dispatch', async () => {
    const held = gate();
    const reader = { executor: 'model', model: 'local/small', systemPrompt: 'Plan: {plan}' } as const;
    const { server, model } = await withModel(() => [held, 'Done'], {
      dispatcher: { maxConcurrent: 2 },
      agents: { reader },
    });
    const { threadId, dispatch } = await openSession(server);
    const status = async () => (await server.request(DISPATCHER, { id: threadId, name: 'c' })).thread.dispatcher;
    expect(await status()).toEqual({ maxConcurrent: 2, availablePermits: 2, activeCount: 0, isRunning: false });
    await server.saveState({ threadId, set: { plan: 'free' } });
    await Promise.all([dispatch('a', 'a'), dispatch('b', 'b')]);
    const last = await dispatch('c', 'c', { agent: 'reader' });
    await server.saveState({ threadId, set: { plan: 'pro' } });
    await server.deleteState({ threadId });
    expect(last.status).toBe('QUEUED');
    expect(await status()).toMatchObject({ availablePermits: 0, activeCount: 3, isRunning: true });
    held.open();
    for (const { run } of (await server.thread(threadId)).tasks.nodes) await server.finished(run.id);
    expect((await model.request(({ prompt }) => prompt === 'c')).system).toBe('Plan: free');
    expect(await status()).toMatchObject({ availablePermits: 2, activeCount: 3, isRunning: false });
  });

  it('dispatched twice in a row announces two outcomes, and the later one stands', async () => {
    const held = gate();
    const { server } = await withModel(({ prompt }) => (prompt === 'first' ? [held, prompt] : prompt));
    const { threadId, dispatch } = await openSession(server);
    const updates = server.subscribe(FollowTasksDocument, { threadId, name: 'check' });
    await dispatch('check', 'first');
    await dispatch('check', 'second');
    await dispatch('other', 'unrelated', wait);
    held.open();
    await updates.find({ value: 'second' });
    expect(updates.items.flatMap((event: any) => event.value ?? [])).toEqual(['first', 'second']);
    expect(await stateOf(server, threadId)).toMatchObject({ 'check:result': 'second' });
  });

  it('is refused by REJECT, and writes no key when REPLACE cancels it', async () => {
    const { server } = await withModel(() => [forever()]);
    const { threadId, dispatch } = await openSession(server);
    const first = await dispatch('check', 'x');
    await expect(dispatch('check', 'x', { whenBusy: 'REJECT' })).rejects.toMatchObject({ code: 'BUSY' });
    await dispatch('check', 'x', { whenBusy: 'REPLACE' });
    expect((await server.finished(first.run.id)).status).toBe('CANCELED');
    expect((await server.thread(threadId)).state).toBeNull();
  });

  it('is canceled by name, or with all the others', async () => {
    const { server } = await withModel(() => [forever()], { dispatcher: { maxConcurrent: 2 } });
    const { threadId, dispatch } = await openSession(server);
    for (const name of ['a', 'b', 'c', 'd']) await dispatch(name, 'x');
    expect((await server.cancelTasks({ threadId, name: 'a' })).tasks).toMatchObject([
      { name: 'a', status: 'CANCELED' },
    ]);
    expect(await stateOf(server, threadId)).toEqual({ 'a:error': 'Canceled' });
    expect((await server.cancelTasks({ threadId })).tasks.map(({ error }) => error)).toEqual(Array(3).fill('Canceled'));
    expect((await server.cancelTasks({ threadId })).tasks).toEqual([]);
  });

  it('fails past its own timeout', async () => {
    const { server } = await withModel(() => [forever()]);
    const { dispatch } = await openSession(server);
    expect((await dispatch('check', 'x', { timeoutSeconds: 1, ...wait })).run.error?.code).toBe('TIMEOUT');
    await expect(dispatch('check', 'x', { timeoutSeconds: 0 })).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  });
});

describe('a trigger', () => {
  it('dispatches after a completed turn, and not after a failed one', async () => {
    const onTurnComplete = [{ task: 'check', agent: 'echo' }];
    const { server } = await withModel(inTurn({ status: 400 }, 'Hello.'), {}, { onTurnComplete });
    const { threadId, ask } = await openSession(server);
    await ask('Fails', wait);
    const turn = await ask('Hi', wait);
    expect((await server.thread(threadId)).tasks.nodes).toMatchObject([
      { name: 'check', triggeredBy: { id: turn.id } },
    ]);
  });

  it('dispatches when its key changes, with the value as input', async () => {
    const { server } = await withModel(
      undefined,
      {},
      { onStateChange: [{ key: 'cart', task: 'price', agent: 'echo' }] },
    );
    const { threadId } = await openSession(server);
    for (const set of [{ other: 1 }, { cart: ['tea'] }, { cart: ['tea'] }]) await server.saveState({ threadId, set });
    expect(await server.follow(threadId).find({ key: 'price:result' })).toMatchObject({ value: '["tea"]' });
    expect((await server.thread(threadId)).tasks.nodes).toHaveLength(1);
  });

  it('that feeds itself stops at the depth limit, and says so', async () => {
    const onStateChange = [{ key: 'grow:result', task: 'grow', agent: 'checker' }];
    const { server, model } = await withModel(({ prompt }) => `${prompt}+`, {}, { onStateChange });
    const { threadId, dispatch } = await openSession(server);
    await dispatch('grow', '');
    const { value }: any = await server.follow(threadId).find({ key: 'grow:error' });
    expect(value).toMatch(/limit of 8/);
    expect(model.requests).toHaveLength(9);
  });
});
