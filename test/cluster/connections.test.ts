import { describe, expect, it, onTestFinished } from 'vitest';
import { FollowActivityDocument } from '../generated/graphql.ts';
import { startRelay } from '../storage/relay.ts';
import { schemaOf } from '../support/database.ts';
import { queryPostgres } from '../support/postgres-cluster.ts';
import { heldAgent, newCluster } from './cluster.ts';

async function relayTo(databaseUrl: string) {
  const relay = await startRelay(databaseUrl);
  onTestFinished(relay.close);
  return relay;
}

describe('a connection that breaks at COMMIT', () => {
  it.each(['unanswered', 'late'] as const)('is acknowledged if the commit was %s, and applied once', async (fate) => {
    const cluster = newCluster();
    const relay = await relayTo(cluster.databaseUrl);
    const server = await cluster.start('all', { databaseUrl: relay.url });
    const threadId = (await server.createThread({})).thread.id;

    const broken = relay.breakNextCommit(fate, 'fateful');
    expect((await server.saveState({ threadId, set: { fateful: 1 } })).checkpoint.version).toBe(1);
    await broken;
    expect((await server.saveState({ threadId, set: { next: 2 } })).checkpoint).toMatchObject({
      version: 2,
      values: { fateful: 1, next: 2 },
    });
  });

  it('is an error if the commit was lost, and then nothing was written', async () => {
    const cluster = newCluster();
    const relay = await relayTo(cluster.databaseUrl);
    const server = await cluster.start('all', { databaseUrl: relay.url });
    const threadId = (await server.createThread({})).thread.id;

    void relay.breakNextCommit('lost', 'fateful');
    await expect(server.saveState({ threadId, set: { fateful: 1 } })).rejects.toThrow();
    server.errors.length = 0;
    expect((await server.saveState({ threadId, set: { next: 2 } })).checkpoint.values).toEqual({ next: 2 });
  });

  it('is not called unwritten if the server stops before it can ask', async () => {
    const cluster = newCluster();
    const relay = await relayTo(cluster.databaseUrl);
    const [cutOff, other] = await Promise.all([cluster.start('api', { databaseUrl: relay.url }), cluster.start('api')]);
    const threadIds = [(await other.createThread({})).thread.id, (await other.createThread({})).thread.id];
    // The host now knows both threads, so their next writes share a commit.
    const saveAll = (key: string) =>
      threadIds.map((threadId) => cutOff.host.state.save({ threadId, set: { [key]: 1 } }));
    await Promise.all(saveAll('first'));

    const broken = relay.breakNextCommit('unanswered', 'fateful');
    const saves = Promise.allSettled(saveAll('fateful'));
    await broken;
    const restore = relay.block();
    await cutOff.stop();
    restore();

    expect(await saves).toMatchObject(threadIds.map(() => ({ reason: { name: 'CommitUnknown' } })));
    for (const id of threadIds) expect((await other.thread(id)).state?.values).toEqual({ first: 1, fateful: 1 });
  });

  it.each(['lost', 'unanswered', 'late'] as const)(
    "neither drops nor doubles a worker's text that was %s",
    async (fate) => {
      const held = heldAgent();
      const cluster = newCluster({ agents: { held: held.agent } });
      const relay = await relayTo(cluster.databaseUrl);
      const server = await cluster.start('all', { databaseUrl: relay.url });
      const { run } = await server.spawnSession({ agent: 'held', prompt: 'Go' });
      const call = await held.call();

      const broken = relay.breakNextCommit(fate, 'Fateful');
      call.write('Fateful');
      await broken;
      call.write(' words');
      call.finish();
      expect(await server.finished(run.id)).toMatchObject({ status: 'COMPLETED', output: 'Fateful words' });
    },
  );
});

describe('a connection that breaks during a read', () => {
  it('fails no run', async () => {
    const cluster = newCluster();
    const relay = await relayTo(cluster.databaseUrl);
    const [api] = await Promise.all([cluster.start('api'), cluster.start('worker', { databaseUrl: relay.url })]);

    const broken = relay.cutAt('"Message"."position"');
    const { run } = await api.spawnSession({ agent: 'echo', prompt: 'Hello', wait: true });
    await broken;
    expect(run).toMatchObject({ status: 'COMPLETED', output: 'Hello' });
  });

  it('ends no subscription', async () => {
    const cluster = newCluster();
    const relay = await relayTo(cluster.databaseUrl);
    const [api, other] = await Promise.all([cluster.start('api', { databaseUrl: relay.url }), cluster.start('all')]);
    const { run } = await other.spawnSession({ agent: 'echo', prompt: 'Hello', wait: true });

    const broken = relay.cutAt('"Event"."sequence"');
    await api.follow(run.threadId).find({ runStatus: 'COMPLETED' });
    await broken;
  });
});

it('subscribers catch up on what happened while their process was cut off', async () => {
  const cluster = newCluster();
  const relay = await relayTo(cluster.databaseUrl);
  const [cutOff, other] = await Promise.all([cluster.start('api', { databaseUrl: relay.url }), cluster.start('all')]);
  const { session } = await other.spawnSession({ agent: 'echo' });
  const activity = cutOff.subscribe(FollowActivityDocument);
  const events = cutOff.follow(session.thread.id);
  await events.until();

  const restore = relay.block();
  const { thread } = await other.createThread({ title: 'Unheard' });
  await other.querySession({ sessionId: session.id, prompt: 'Unheard', wait: true });
  expect((await fetch(`${cutOff.url}/readyz`)).status).toBe(503);
  restore();

  await events.find({ runStatus: 'COMPLETED' });
  await activity.find({ threadId: thread.id });
});

it('an outage longer than the heartbeat costs a live worker none of its runs', async () => {
  const held = heldAgent();
  const cluster = newCluster({ agents: { held: held.agent } });
  const [apiRelay, workerRelay] = [await relayTo(cluster.databaseUrl), await relayTo(cluster.databaseUrl)];
  const api = await cluster.start('api', { databaseUrl: apiRelay.url });
  await cluster.start('worker', { databaseUrl: workerRelay.url });
  const { run } = await api.spawnSession({ agent: 'held', prompt: 'Go' });
  const call = await held.call();
  const ask = async (condition: string) => {
    const sql = `SELECT ${condition} AS holds FROM ${schemaOf(cluster.databaseUrl)}.job`;
    await expect
      .poll(() => queryPostgres(cluster.databaseUrl, sql), { timeout: 30_000, interval: 200 })
      .toEqual([{ holds: true }]);
  };

  const restores = [apiRelay.block(), workerRelay.block()];
  call.write('Said in the dark');
  await ask(`heartbeat_on < now() - interval '11 s'`);
  for (const restore of restores) restore();
  await ask(`heartbeat_on > now() - interval '5 s'`);
  call.finish();

  expect(await api.finished(run.id)).toMatchObject({ status: 'COMPLETED', output: 'Said in the dark' });
});
