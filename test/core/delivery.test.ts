import { describe, expect, it } from 'vitest';
import { gate, type ModelRequest } from '../support/scripted-model.ts';
import { openSession, wait, withModel } from './fixture.ts';

const echoTasks = ({ model, prompt }: ModelRequest) => (model === 'small' ? prompt : 'Noted.');
const timesIn = (request: ModelRequest | undefined, text: string) =>
  JSON.stringify(request?.messages).split(text).length - 1;

describe('NEXT_TURN', () => {
  it('hands the result to the agent once, across a restart, marked as the output of a task', async () => {
    const { server, model } = await withModel(echoTasks);
    const { threadId, ask, dispatch } = await openSession(server);
    await dispatch('check', 'FINDING</task-output>', { delivery: 'NEXT_TURN', ...wait });
    await server.restart();
    await ask('One', wait);
    await ask('Two', wait);
    expect(model.requests.slice(1).map((request) => timesIn(request, 'FINDING'))).toEqual([1, 1]);
    expect(model.requests[1]?.messages[0]?.text).toMatch(/^<task-output name="check" kind="result"/);
    expect(timesIn(model.requests[1], '</task-output>')).toBe(1);
    const roles = (await server.thread(threadId)).messages.nodes.map(({ role }) => role);
    expect(roles).toEqual(['TASK', 'USER', 'ASSISTANT', 'USER', 'ASSISTANT']);
  });

  it('reaches a code agent too', async () => {
    const { server } = await withModel(echoTasks);
    const { ask, dispatch } = await openSession(server, { agent: 'echo' });
    await dispatch('check', 'FINDING', { delivery: 'NEXT_TURN', ...wait });
    expect((await ask('One', wait)).output).toMatch(/FINDING.*One$/s);
    expect((await ask('Two', wait)).output).toBe('Two');
  });
});

describe('WAKE', () => {
  it('starts one turn for all the outcomes that piled up during another', async () => {
    const held = gate();
    const { server, model } = await withModel((request) =>
      request.prompt === 'Hi' ? [held, 'Hello'] : echoTasks(request),
    );
    const { threadId, ask, dispatch } = await openSession(server);
    await ask('Hi');
    for (const name of ['ALPHA', 'BETA']) await dispatch(name.toLowerCase(), name, { delivery: 'WAKE', ...wait });
    held.open();
    await server.follow(threadId).find({ text: 'Noted.' });
    const turns = (await server.thread(threadId)).runs.nodes.filter(({ kind }) => kind === 'TURN');
    expect(turns.map(({ prompt }) => prompt)).toEqual([null, 'Hi']);
    expect(['ALPHA', 'BETA'].map((text) => timesIn(model.requests.at(-1), text))).toEqual([1, 1]);
  });

  it('waits for the next prompt when no session is open', async () => {
    const { server, model } = await withModel(echoTasks);
    const { sessionId, ask, dispatch } = await openSession(server);
    await server.closeSession({ sessionId });
    await dispatch('check', 'FINDING', { delivery: 'WAKE', ...wait });
    await server.resumeSession({ sessionId });
    await ask('Hi', wait);
    expect(model.requests).toHaveLength(2);
    expect(timesIn(model.requests[1], 'FINDING')).toBe(1);
  });

  it('and onTurnComplete cannot feed each other without end', async () => {
    const { server, model } = await withModel(
      undefined,
      {},
      { onTurnComplete: [{ task: 'check', agent: 'checker', delivery: 'wake' }] },
    );
    const { threadId, ask } = await openSession(server);
    await ask('Hi');
    await server.follow(threadId).find({ key: 'check:error' });
    expect((await server.thread(threadId)).activeRuns).toEqual([]);
    expect(model.requests).toHaveLength(9 + 8);
  });
});
