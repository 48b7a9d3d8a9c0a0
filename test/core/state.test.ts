import { describe, expect, it } from 'vitest';
import { forever, gate } from '../support/scripted-model.ts';
import { startServer } from '../support/server.ts';
import { conversationOf, openSession, stateOf, wait, withModel } from './fixture.ts';

async function withThread() {
  const server = await startServer();
  const threadId = (await server.createThread({})).thread.id;
  const save = async (input: object) => (await server.saveState({ threadId, ...input })).checkpoint;
  return { server, threadId, save };
}

describe('a thread', () => {
  it('is made once for an external id and an owner, however many ask at once', async () => {
    const server = await startServer();
    const create = async (ownerId?: string) =>
      (await server.createThread({ externalId: 'order-7', ownerId })).thread.id;
    const [first, ...others] = await Promise.all(Array.from({ length: 10 }, () => create('a')));
    expect(new Set(others)).toEqual(new Set([first]));
    expect(new Set([first, await create('b'), await create()]).size).toBe(3);
    const found = await server.request(`{
      known: threadByExternalId(externalId: "order-7", ownerId: "a") { id }
      unknown: threadByExternalId(externalId: "order-8") { id }
    }`);
    expect(found).toEqual({ known: { id: first }, unknown: null });
  });

  it('takes its title from its first prompt, and can be renamed and annotated', async () => {
    const { server } = await withModel();
    const { threadId, ask } = await openSession(server);
    await ask('  Where is\nmy order?', wait);
    expect((await server.updateThread({ threadId, metadata: { pinned: true } })).thread.title).toBe(
      'Where is my order?',
    );
    expect((await server.updateThread({ threadId, title: 'Order' })).thread).toMatchObject({
      title: 'Order',
      metadata: { pinned: true },
    });
    expect((await server.updateThread({ threadId, metadata: null })).thread).toMatchObject({
      title: 'Order',
      metadata: null,
    });
  });

  it('is erased with its work stopped, and its runs stay in the ledger with no text', async () => {
    const { server, model } = await withModel(({ prompt }) => (prompt === 'Secret' ? 'Private' : [forever()]));
    const { threadId, sessionId, ask, dispatch } = await openSession(server);
    const done = await ask('Secret', wait);
    const task = await dispatch('check', 'x');
    const request = await model.request(1);
    await server.deleteThread({ threadId });
    expect(await request.closed).toBe('aborted');
    expect(await server.run(done.id)).toMatchObject({ prompt: null, output: null, cost: { usd: '0.00002' } });
    expect((await server.run(task.run.id)).status).toBe('CANCELED');
    for (const id of [threadId, sessionId, task.id]) {
      expect(await server.request('query ($id: ID!) { node(id: $id) { id } }', { id })).toEqual({ node: null });
    }
    await expect(server.deleteThread({ threadId })).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });
});

describe('the state', () => {
  it('is set, pruned and replaced, and each checkpoint reads back as it was', async () => {
    const { server, threadId, save } = await withThread();
    expect((await server.thread(threadId)).state).toBeNull();
    await save({ set: { a: 1, b: { deep: [null] } } });
    await save({ set: { a: 2, c: null }, remove: ['b', 'never set'] });
    await save({ set: { d: 4 }, replace: true });
    await server.restart();
    expect((await server.thread(threadId)).checkpoints.nodes.map(({ version, values }) => [version, values])).toEqual([
      [3, { d: 4 }],
      [2, { a: 2, c: null }],
      [1, { a: 1, b: { deep: [null] } }],
    ]);
  });

  it('is null after deleteState, and its versions keep counting', async () => {
    const { server, threadId, save } = await withThread();
    await save({ set: { a: 1 } });
    await server.deleteState({ threadId });
    expect(await server.thread(threadId)).toMatchObject({ state: null, checkpoints: { nodes: [] } });
    expect(await save({ set: { b: 2 }, expectedVersion: 0 })).toEqual(
      expect.objectContaining({ version: 2, values: { b: 2 } }),
    );
  });

  it('takes 50 updates at once', async () => {
    const { server, threadId, save } = await withThread();
    const entries = Array.from({ length: 50 }, (_, at) => [`key${at}`, at] as const);
    const saved = await Promise.all(entries.map(([key, value]) => save({ set: { [key]: value } })));
    expect(new Set(saved.map(({ version }) => version)).size).toBe(50);
    for (const { version, values } of saved) expect(Object.keys(values as object)).toHaveLength(version);
    expect(await stateOf(server, threadId)).toEqual(Object.fromEntries(entries));
  });

  it('lets one of several writers with the same expectedVersion through', async () => {
    const { save } = await withThread();
    const results = await Promise.allSettled([1, 2, 3].map((n) => save({ set: { n }, expectedVersion: 0 })));
    expect(results.map((result: any) => result.reason?.code ?? 'saved').sort()).toEqual([
      'CONFLICT',
      'CONFLICT',
      'saved',
    ]);
  });

  it('refuses a change that makes no sense', async () => {
    const { server, threadId, save } = await withThread();
    for (const input of [
      { set: [1] },
      { set: 'text' },
      { set: { '': 1 } },
      { set: { a: 1 }, remove: ['a'] },
      { expectedVersion: -1 },
    ]) {
      await expect(save(input)).rejects.toMatchObject({ code: 'INVALID_INPUT' });
    }
    expect((await server.thread(threadId)).lastSequence).toBe(0);
  });

  it("keeps a key that a task wrote during a turn, in that turn's checkpoint", async () => {
    const held = gate();
    const { server } = await withModel(({ model }) => (model === 'small' ? 'Fine' : [held, 'Hi']));
    const { threadId, ask, dispatch } = await openSession(server);
    const turn = await ask('Hello');
    await dispatch('check', 'x', wait);
    held.open();
    await server.finished(turn.id);
    expect((await server.thread(threadId)).state).toMatchObject({
      version: 2,
      turnCount: 1,
      values: { 'check:result': 'Fine' },
    });
  });
});

describe('a fork', () => {
  async function withTwoTurns() {
    const { server, model } = await withModel(({ prompt }) => `${prompt}!`);
    const { threadId, ask } = await openSession(server, { ownerId: 'a', systemPrompt: 'Be brief.' });
    await ask('One', wait);
    await server.saveState({ threadId, set: { step: 1 } });
    await ask('Two', wait);
    await server.saveState({ threadId, set: { step: 2 } });
    return { server, model, source: await server.thread(threadId) };
  }

  it('before a message is edit-and-resend: the same session and past, and no spend', async () => {
    const { server, model, source } = await withTwoTurns();
    const { thread, session } = await server.forkThread({ beforeMessageId: source.messages.nodes[2]!.id });
    expect(await server.thread(thread.id)).toMatchObject({
      ownerId: 'a',
      state: { turnCount: 1, values: { step: 1 } },
      totalCost: { usd: null },
      messages: {
        nodes: [
          { text: 'One', run: null },
          { text: 'One!', run: null },
        ],
      },
    });
    await server.querySession({ sessionId: session.id, prompt: 'Edited', ...wait });
    expect(model.requests[2]).toMatchObject({
      system: 'Be brief.',
      messages: [{ text: 'One' }, { text: 'One!' }, { text: 'Edited' }],
    });
    expect(await server.thread(source.id)).toEqual(source);
  });

  it('before the first message is empty', async () => {
    const { server, source } = await withTwoTurns();
    const { thread } = await server.forkThread({ beforeMessageId: source.messages.nodes[0]!.id });
    expect(await server.thread(thread.id)).toMatchObject({ state: null, messages: { nodes: [] } });
  });

  it('from a checkpoint outlives its source, and can be forked in turn', async () => {
    const { server, source } = await withTwoTurns();
    const { thread } = await server.forkThread({ checkpointId: source.checkpoints.nodes[1]!.id });
    await server.deleteThread({ threadId: source.id });
    await server.restart();
    expect(await conversationOf(server, thread.id)).toEqual(['One', 'One!', 'Two', 'Two!']);
    expect(await stateOf(server, thread.id)).toEqual({ step: 1 });
    const checkpointId = (await server.thread(thread.id)).checkpoints.nodes.at(-1)!.id;
    expect(await conversationOf(server, (await server.forkThread({ checkpointId })).thread.id)).toEqual([
      'One',
      'One!',
    ]);
  });

  it('of a fork gets no later state in place of one that was deleted', async () => {
    const { server, source } = await withTwoTurns();
    await server.querySession({ sessionId: source.session!.id, prompt: 'Three', ...wait });
    await server.deleteState({ threadId: source.id });
    const forkBefore = async (threadId: string, at: number) =>
      (await server.forkThread({ beforeMessageId: (await server.thread(threadId)).messages.nodes[at]!.id })).thread.id;
    const threadId = await forkBefore(source.id, 4);
    for (const later of [1, 2]) await server.saveState({ threadId, set: { later } });
    expect(await stateOf(server, await forkBefore(threadId, 2))).toBeUndefined();
  });

  it('is refused when its messages or their tool calls are past limits.forkBytes', async () => {
    const long = 'x'.repeat(6000);
    const assistant = { tools: { read: { description: '', run: () => long } }, permissionMode: 'bypass-permissions' };
    const { server } = await withModel(
      ({ prompt, messages }) => (prompt === 'Read' && messages.length === 1 ? [{ tool: 'read' }] : 'Done.'),
      { limits: { forkBytes: 5000 } },
      assistant,
    );
    async function forkAfter(prompt: string) {
      const { threadId } = (await server.spawnSession({ agent: 'assistant', prompt, ...wait })).run;
      return server.forkThread({ checkpointId: (await server.thread(threadId)).state!.id });
    }
    await forkAfter('Short');
    for (const prompt of [long, 'Read']) await expect(forkAfter(prompt)).rejects.toThrow('limits.forkBytes');
  });

  it("needs exactly one point, which is a checkpoint or a user's message", async () => {
    const { server, source } = await withTwoTurns();
    const [prompt, answer] = source.messages.nodes.map(({ id }) => id);
    for (const input of [
      {},
      { checkpointId: source.state!.id, beforeMessageId: prompt },
      { beforeMessageId: answer },
    ]) {
      await expect(server.forkThread(input)).rejects.toMatchObject({ code: 'INVALID_INPUT' });
    }
  });
});
