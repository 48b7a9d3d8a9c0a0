import { describe, expect, it } from 'vitest';
import { FollowActivityDocument } from '../generated/graphql.ts';
import { inTurn, startScriptedModel } from '../support/scripted-model.ts';
import { heldAgent, newCluster } from './cluster.ts';

async function twoApisAndAWorker(config: Parameters<typeof newCluster>[0]) {
  const cluster = newCluster(config);
  return Promise.all([cluster.start('api'), cluster.start('api'), cluster.start('worker')]);
}

describe('across processes', () => {
  it('a subscriber on one hears the work of another', async () => {
    const held = heldAgent();
    const [one, other] = await twoApisAndAWorker({ agents: { held: held.agent } });
    const { run } = await one.spawnSession({ agent: 'held', prompt: 'Hello' });
    const events = other.follow(run.threadId);
    const call = await held.call();

    call.write('Half ');
    await events.find({ text: 'Half ' });
    const activity = other.subscribe(FollowActivityDocument);
    await other.finished((await other.spawnSession({ agent: 'echo', prompt: 'Meanwhile' })).run.id);
    call.write('and whole');
    call.finish();

    const closing = await events.find({ runStatus: 'COMPLETED' });
    expect(events.items.map(({ sequence }) => sequence)).toEqual(
      Array.from({ length: closing.sequence }, (_, at) => at + 1),
    );
    expect(await one.run(run.id)).toMatchObject({ output: 'Half and whole' });
    await activity.find({ threadId: run.threadId });
  });

  it('an api process executes nothing, and its runs wait for a worker', async () => {
    const cluster = newCluster();
    const api = await cluster.start('api');
    const { run } = await api.spawnSession({ agent: 'echo', prompt: 'Anyone?' });
    await api.restart();
    expect(await api.run(run.id)).toMatchObject({ status: 'QUEUED' });

    await cluster.start('worker');
    expect(await api.finished(run.id)).toMatchObject({ status: 'COMPLETED', output: 'Anyone?' });
  });

  it('turns keep their order, and each sees the ones before it', async () => {
    const count = { executor: 'code' as const, run: ({ history }: any) => `${history.length / 2} before` };
    const cluster = newCluster({ agents: { count } });
    const servers = await Promise.all([cluster.start('all'), cluster.start('all')]);
    const { session } = await servers[0].spawnSession({ agent: 'count' });

    const runs = [];
    for (let turn = 0; turn < 20; turn++) {
      runs.push((await servers[turn % 2]!.querySession({ sessionId: session.id, prompt: `${turn}` })).run);
    }

    const finished = await Promise.all(runs.map(({ id }) => servers[0].finished(id)));
    expect(finished.map(({ output }) => output)).toEqual(runs.map((_, turn) => `${turn} before`));
  });

  it("a thread's permits hold", async () => {
    const held = heldAgent();
    const cluster = newCluster({ agents: { held: held.agent }, dispatcher: { maxConcurrent: 2 } });
    const servers = await Promise.all([cluster.start('all'), cluster.start('all')]);
    const threadId = (await servers[0].createThread({})).thread.id;
    const dispatch = (at: number) =>
      servers[at % 2]!.dispatchTask({ threadId, name: `t${at}`, agent: 'held', input: 'Go' });
    const dispatched = await Promise.all([0, 1, 2, 3, 4, 5].map(dispatch));

    for (let done = 0; done < 6; done++) {
      await held.call(Math.min(done + 1, 5));
      const { activeRuns, lastSequence } = await servers[1].thread(threadId);
      expect(activeRuns.filter(({ status }) => status === 'RUNNING')).toHaveLength(Math.min(2, 6 - done));
      const events = servers[0].follow(threadId, { after: lastSequence });
      (await held.call(done)).finish('Done');
      await events.find({ runStatus: 'COMPLETED' });
    }
    expect(held.calls).toHaveLength(dispatched.length);
  });

  it('an idempotency key, an external id and an expected version each have one winner', async () => {
    const [one, other] = await twoApisAndAWorker({});
    const race = <Result>(act: (server: typeof one) => Promise<Result>) =>
      [one, other, one, other, one, other].map(act);

    const spawned = await Promise.all(
      race((api) => api.spawnSession({ agent: 'echo', prompt: 'Once', idempotencyKey: 'k' })),
    );
    expect(new Set(spawned.map(({ run }) => run.id)).size).toBe(1);

    const created = await Promise.all(race((api) => api.createThread({ externalId: 'ticket-7' })));
    expect(new Set(created.map(({ thread }) => thread.id)).size).toBe(1);

    const threadId = created[0]!.thread.id;
    const saved = await Promise.allSettled(
      race((api) => api.saveState({ threadId, set: { a: 1 }, expectedVersion: 0 })),
    );
    const outcomes = saved.map((result) => (result.status === 'fulfilled' ? 'saved' : result.reason.code));
    expect(outcomes.sort()).toEqual([...Array(5).fill('CONFLICT'), 'saved']);
  });

  it('a cancel stops the work itself', async () => {
    const held = heldAgent();
    const [one, other] = await twoApisAndAWorker({ agents: { held: held.agent } });
    const { run } = await one.spawnSession({ agent: 'held', prompt: 'Go' });
    const call = await held.call();

    expect((await other.cancelRun({ runId: run.id })).run.status).toBe('CANCELED');
    expect(call.signal.aborted).toBe(true);
  });

  it('an approval is answered on one, and the run goes on in a worker that never saw it', async () => {
    const model = await startScriptedModel(inTurn([{ tool: 'refund', input: {} }], 'Refunded.'));
    let refunds = 0;
    const tools = { refund: { description: 'Refunds.', run: () => ++refunds } };
    const cluster = newCluster({
      providers: { local: model.provider() },
      agents: { clerk: { executor: 'model', model: 'local/m', tools } },
    });
    const [one, other, worker] = await Promise.all([
      cluster.start('api'),
      cluster.start('api'),
      cluster.start('worker'),
    ]);
    const { run } = await one.spawnSession({ agent: 'clerk', prompt: 'Refund me', wait: true });
    await worker.stop();
    await cluster.start('worker');

    await other.answerApproval({ toolCallId: run.pendingApprovals[0]!.id, decision: 'ALLOW' });
    expect(await one.finished(run.id)).toMatchObject({ status: 'COMPLETED', output: 'Refunded.' });
    expect(refunds).toBe(1);
  });

  it("a session's and a tenant's budgets count what the workers spent", async () => {
    const model = await startScriptedModel(() => ['Dear.', { usage: { input: 1_000_000, output: 0 } }]);
    const [one, other] = await twoApisAndAWorker({
      providers: { local: model.provider() },
      prices: { 'local/m': { input: '1', output: '1' } },
      tenants: { default: { budget: { monthUsd: '2' } } },
      agents: { dear: { executor: 'model', model: 'local/m' } },
    });
    const { session } = await one.spawnSession({ agent: 'dear', prompt: 'One', budgetUsd: '1', wait: true });
    await expect(other.querySession({ sessionId: session.id, prompt: 'Two' })).rejects.toMatchObject({
      code: 'BUDGET_EXCEEDED',
    });

    await one.spawnSession({ agent: 'dear', prompt: 'Two', wait: true });
    const refusal = () => other.spawnSession({ agent: 'dear', prompt: 'More' }).catch((error) => error.message);
    await expect.poll(refusal, { timeout: 20_000, interval: 200 }).toMatch(/monthly budget/);
    expect(model.requests).toHaveLength(2);
  });

  it('revoking a token ends its subscriptions', async () => {
    const cluster = newCluster();
    const [one, other] = await Promise.all([cluster.start('api'), cluster.start('api')]);
    const { session } = await one.spawnSession({ agent: 'echo' });
    const reader = await other.withToken({ scope: 'READ' });
    const events = reader.follow(session.thread.id, {}, 'sse');
    await events.until();

    await one.revokeToken({ tokenId: reader.tokenId });
    expect(await events.ended).toMatchObject([{ message: expect.stringContaining('revoked') }]);
    const refusal = () => reader.thread(session.thread.id).catch((error) => error.message);
    await expect.poll(refusal, { timeout: 20_000 }).toMatch(/revoked/);
  });

  it('deleting a thread stops its work and ends its subscriptions', async () => {
    const held = heldAgent();
    const [one, other] = await twoApisAndAWorker({ agents: { held: held.agent } });
    const { run } = await one.spawnSession({ agent: 'held', prompt: 'Go' });
    const events = one.follow(run.threadId);
    await events.find({ runStatus: 'RUNNING' });
    const call = await held.call();

    await other.deleteThread({ threadId: run.threadId });
    expect(await events.ended).toMatchObject([{ extensions: { code: 'NOT_FOUND' } }]);
    expect(call.signal.aborted).toBe(true);
  });
});
