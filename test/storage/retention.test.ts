import { describe, expect, it } from 'vitest';
import { heldAgent } from '../cluster/cluster.ts';
import { TRANSPORTS } from '../support/client.ts';
import { startServer } from '../support/server.ts';
import { withStore } from './check-store.ts';

type Server = Awaited<ReturnType<typeof startServer>>;

const A_MOMENT = 1e-6;

const storedSequences = (server: Server, threadId: string) =>
  withStore(server.config, async ({ reader }) =>
    (await reader.event.findMany({ where: { threadId }, orderBy: { sequence: 'asc' } })).map(
      ({ sequence }) => sequence,
    ),
  );

const eventually = <Value>(read: () => Promise<Value>) => expect.poll(read, { timeout: 30_000, interval: 200 });

describe('retention', () => {
  it('removes old events and nothing else, and a cursor that is gone is an error', async () => {
    const server = await startServer();
    const { session, run } = await server.spawnSession({ agent: 'echo', prompt: 'Long ago', wait: true });
    const { threadId } = run;
    await server.saveState({
      threadId,
      set: Object.fromEntries(Array.from({ length: 1500 }, (_, at) => [`k${at}`, at])),
    });
    const before = await server.thread(threadId);

    await server.restart({ retention: { eventDays: A_MOMENT } });
    await eventually(() => storedSequences(server, threadId)).toEqual([]);
    await server.restart({ retention: {} });
    expect(await server.thread(threadId)).toEqual(before);

    for (const transport of TRANSPORTS) {
      const stale = server.follow(threadId, { after: before.lastSequence - 1 }, transport);
      expect(await stale.ended).toMatchObject([{ extensions: { code: 'CURSOR_GONE' } }]);
    }
    await server.querySession({ sessionId: session.id, prompt: 'Today' });
    for (const after of [undefined, before.lastSequence]) {
      expect(await server.follow(threadId, { after }).until()).toMatchObject({ sequence: before.lastSequence + 1 });
    }
  });

  it('keeps the events of a run that is still under way', async () => {
    const held = heldAgent();
    const server = await startServer({ agents: { held: held.agent }, retention: { eventDays: A_MOMENT } });
    const { run } = await server.spawnSession({ agent: 'held', prompt: 'Go' });
    const call = await held.call();
    call.write('So far');
    await server.runWhen(run.id, ({ output }) => output === 'So far');

    const later = (await server.spawnSession({ agent: 'echo' })).session.thread.id;
    await eventually(() => storedSequences(server, later)).toEqual([]);
    expect((await storedSequences(server, run.threadId))[0]).toBe(2);
    expect(await server.follow(run.threadId).find({ __typename: 'TextDelta' })).toMatchObject({ text: 'So far' });
  });

  it('keeps events that are young enough', async () => {
    const server = await startServer({ retention: { eventDays: 1 } });
    const { run } = await server.spawnSession({ agent: 'echo', prompt: 'Hello', wait: true });
    await server.stop();
    const all = await storedSequences(server, run.threadId);
    await withStore(server.config, ({ transaction, table }) =>
      transaction((open) => open.execute(`UPDATE ${table('Event')} SET "createdAt" = 0 WHERE sequence <= 3`)),
    );

    await server.restart();
    await eventually(() => storedSequences(server, run.threadId)).toEqual(all.slice(3));
  });
});
