import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import type { ConfigInput } from '../../src/config/schema.ts';
import { setScene, steps } from '../coding/scene.ts';
import { newCluster, type Server } from './cluster.ts';

/** The agent of each worker answers with that worker's name. */
const WHO = steps({ shell: 'printf %s "$WORKER"' });

function codingCluster() {
  const { workspaceRoot, scriptedAgent } = setScene();
  const cluster = newCluster({ coding: { workspaceRoot }, agents: { coder: scriptedAgent() } });
  const worker = (name: string, own: ConfigInput = {}) =>
    cluster.start('worker', { agents: { coder: scriptedAgent({ env: { WORKER: name } }) }, ...own });
  return { cluster, worker };
}

const ask = async (api: Server, sessionId: string) =>
  (await api.querySession({ sessionId, prompt: WHO, wait: true })).run;

describe('a coding session', () => {
  it('stays with the worker that has its folder, and waits for it through a restart', async () => {
    const { cluster, worker } = codingCluster();
    const [api, first] = await Promise.all([cluster.start('api'), worker('first')]);
    const { session } = await api.spawnSession({ agent: 'coder', prompt: WHO, wait: true });
    await worker('second');
    for (const _ of [1, 2, 3]) expect(await ask(api, session.id)).toMatchObject({ output: 'first' });

    await first.stop();
    const { run } = await api.querySession({ sessionId: session.id, prompt: WHO });
    expect((await api.spawnSession({ agent: 'coder', prompt: WHO, wait: true })).run.output).toBe('second');
    expect(await api.run(run.id)).toMatchObject({ status: 'QUEUED' });
    await first.restart();
    expect(await api.finished(run.id)).toMatchObject({ status: 'COMPLETED', output: 'first' });
  });

  it('fails a run by name when its worker stays away', async () => {
    const { cluster, worker } = codingCluster();
    const [api, first] = await Promise.all([
      cluster.start('api', { cluster: { pinnedWaitSeconds: 0.5 } }),
      worker('first'),
    ]);
    const { session } = await api.spawnSession({ agent: 'coder', prompt: WHO, wait: true });
    await Promise.all([first.stop(), worker('second')]);

    const workerId = readFileSync(join(first.config.dataDir, 'worker-id'), 'utf8').trim();
    const { error } = await ask(api, session.id);
    expect(error).toEqual({ code: 'EXECUTOR_UNAVAILABLE', message: expect.stringContaining(workerId) });
  });

  it('keeps runs together that were queued before any worker had it', async () => {
    const { cluster, worker } = codingCluster();
    const api = await cluster.start('api');
    const { session } = await api.spawnSession({ agent: 'coder' });
    const dispatch = (name: string) =>
      api.dispatchTask({ threadId: session.thread.id, name, agent: 'coder', input: WHO });
    const tasks = await Promise.all(['a', 'b', 'c'].map(dispatch));

    // With one place each, neither worker can take all three at once.
    await Promise.all(['first', 'second'].map((name) => worker(name, { cluster: { workerConcurrency: 1 } })));
    const [one, ...others] = await Promise.all(tasks.map(({ task }) => api.finished(task.run.id)));
    expect(one).toMatchObject({ status: 'COMPLETED' });
    expect(others.map(({ output }) => output)).toEqual([one!.output, one!.output]);
  });
});
