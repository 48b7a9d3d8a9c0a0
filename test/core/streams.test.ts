import { print } from 'graphql';
import { createClient } from 'graphql-ws';
import { describe, expect, it, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import {
  FollowActivityDocument,
  FollowRunDocument,
  FollowStateDocument,
  FollowThreadDocument,
} from '../generated/graphql.ts';
import { TRANSPORTS } from '../support/client.ts';
import { gate } from '../support/scripted-model.ts';
import { Stream } from '../support/stream.ts';
import { openSession, streamedText, wait, withModel } from './fixture.ts';

const countFrom = (first: number, length: number) => Array.from({ length }, (_, at) => first + at);

describe.each(TRANSPORTS)('over %s', (transport) => {
  it('2,000 chunks arrive whole and once, however often the subscriber drops and resumes', async () => {
    const chunks = countFrom(0, 2000).map((at) => `${at}😀 `);
    const gates = countFrom(0, 5).map(gate);
    const { server } = await withModel(() =>
      gates.flatMap((held, at) => [held, ...chunks.slice(at * 400, (at + 1) * 400)]),
    );
    const { threadId, ask } = await openSession(server);
    await ask('Count');
    const seen: any[] = [];
    for (const held of [...gates, null]) {
      const events = server.follow(threadId, { after: seen.at(-1)?.sequence }, transport);
      held?.open();
      await events.find(held ? { __typename: 'TextDelta' } : { runStatus: 'COMPLETED' });
      events.close();
      seen.push(...events.items);
      if (seen.at(-1).runStatus === 'COMPLETED') break;
    }
    expect(seen.map(({ sequence }) => sequence)).toEqual(countFrom(1, seen.length));
    expect(streamedText(seen)).toBe(chunks.join(''));
  });

  it('a resume after two runs and a restart gives only the later events', async () => {
    const held = gate();
    const { server } = await withModel(() => ['Start', held, 'End']);
    const { threadId, ask } = await openSession(server);
    const first = await ask('One');
    const before = server.follow(threadId, {}, transport);
    const { sequence: after } = await before.find({ text: 'Start' });
    before.close();
    held.open();
    const second = await ask('Two', wait);
    await server.restart();
    const events = server.follow(threadId, { after }, transport);
    await events.find({ runId: second.id, runStatus: 'COMPLETED' });
    expect(events.items.map(({ sequence }) => sequence)).toEqual(countFrom(after + 1, events.items.length));
    expect(events.items.filter((event: any) => event.runStatus === 'COMPLETED').map(({ runId }) => runId)).toEqual([
      first.id,
      second.id,
    ]);
  });

  it('only the subscription of a deleted thread ends', async () => {
    const { server } = await withModel();
    const [doomed, kept] = [await openSession(server), await openSession(server)];
    const [ending, staying] = [doomed, kept].map(({ threadId }) => server.follow(threadId, {}, transport));
    await Promise.all([ending!.until(), staying!.until()]);
    await server.deleteThread({ threadId: doomed.threadId });
    expect(await ending!.ended).toMatchObject([{ extensions: { code: 'NOT_FOUND' } }]);
    await kept.ask('Hi');
    await staying!.find({ runStatus: 'COMPLETED' });
  });

  it('runUpdates shows the answer grow, and completes after the final status', async () => {
    const held = gate();
    const { server } = await withModel(() => ['So far', held, ', so good']);
    const { id: runId } = await (await openSession(server)).ask('Hi');
    const updates = server.subscribe(FollowRunDocument, { runId }, transport);
    await updates.find({ status: 'RUNNING', output: 'So far' });
    held.open();
    expect(await updates.ended).toEqual([]);
    expect(updates.items.at(-1)).toMatchObject({ status: 'COMPLETED', output: 'So far, so good' });
  });

  it('stateChanges replays and follows the keys that were asked for', async () => {
    const { server } = await withModel();
    const { threadId } = await openSession(server);
    await server.saveState({ threadId, set: { a: 1, b: 1 } });
    const changes = server.subscribe(FollowStateDocument, { threadId, keys: ['a'] }, transport);
    await changes.until();
    await server.saveState({ threadId, set: { b: 2 }, remove: ['a'] });
    await changes.find({ removed: true });
    expect(changes.items).toMatchObject([
      { version: 1, key: 'a', value: 1 },
      { version: 2, key: 'a', value: null },
    ]);
  });

  it('a subscription to nothing, or after a negative sequence, ends with an error', async () => {
    const { server } = await withModel();
    const { threadId } = await openSession(server);
    expect(await server.follow('nonsense', {}, transport).ended).toMatchObject([{ extensions: { code: 'NOT_FOUND' } }]);
    expect(await server.follow(threadId, { after: -1 }, transport).ended).toMatchObject([
      { extensions: { code: 'INVALID_INPUT' } },
    ]);
  });
});

it('the stock graphql-ws client reconnects with its first `after`, and text placed by offset comes out right', async () => {
  const held = gate();
  const { server } = await withModel(() => ['One, ', held, 'two']);
  const { threadId, ask } = await openSession(server);
  const sockets: any[] = [];
  const client = createClient({
    url: `${server.url}/graphql`,
    webSocketImpl: WebSocket,
    connectionParams: { token: server.token },
    retryWait: async () => {},
    on: { connected: (socket) => sockets.push(socket) },
  });
  onTestFinished(() => client.dispose());
  const payload = { query: print(FollowThreadDocument), variables: { threadId, after: 0 } };
  const events = new Stream<any>((sink) => client.subscribe<object>(payload, sink));
  await ask('Count');
  await events.find({ text: 'One, ' });
  sockets[0].terminate();
  held.open();
  await events.find({ runStatus: 'COMPLETED' });

  const deltas = events.items.filter(({ __typename }) => __typename === 'TextDelta');
  expect(streamedText(deltas)).toBe('One, One, two');
  const place = (known: string, { offset, text }: any) => known + text.slice(known.length - offset);
  expect(deltas.reduce(place, '')).toBe('One, two');
});

describe('the event log', () => {
  it("holds a task's text only for those who ask for the background", async () => {
    const { server } = await withModel();
    const { threadId, dispatch } = await openSession(server);
    await dispatch('check', 'x', wait);
    const query = `query ($id: ID!, $background: Boolean!) {
      thread(id: $id) { events(background: $background) { ... on TextDelta { text } } }
    }`;
    const read = async (background: boolean) =>
      streamedText((await server.request(query, { id: threadId, background })).thread.events);
    expect([await read(false), await read(true)]).toEqual(['', 'Hello.']);
  });

  it('never splits a surrogate pair between two deltas', async () => {
    const held = gate();
    const { server } = await withModel(() => ['a\ud83d', held, '\ude00b']);
    const { threadId, ask } = await openSession(server);
    const events = server.follow(threadId);
    await ask('Smile');
    await events.find({ text: 'a' });
    held.open();
    expect(await events.find({ offset: 1 })).toMatchObject({ text: '😀b' });
  });
});

describe('threadActivity', () => {
  it("tells an end user of their own threads' changes and deletion, and of nobody else's", async () => {
    const { server } = await withModel();
    const user = await server.withToken({ scope: 'CHAT', ownerId: 'a' });
    const threadId = (await user.createThread({})).thread.id;
    const activity = user.subscribe(FollowActivityDocument);
    // It is live only, so the thread is renamed until the subscription shows that it is open.
    while (activity.items.length === 0) await user.updateThread({ threadId, title: 'Mine' });
    await server.createThread({ ownerId: 'b' });
    await user.deleteThread({ threadId });
    await activity.find({ thread: null });
    expect(new Set(activity.items.map((item) => item.threadId))).toEqual(new Set([threadId]));
  });
});
