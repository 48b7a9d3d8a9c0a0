import { describe, expect, it } from 'vitest';
import { spawnServer } from '../support/server.ts';
import { processesEndIn, setScene, steps } from './scene.ts';
import { serveScriptedAgent } from './scripted-server.ts';
import { openSession } from './session.ts';

const reported = (usd: string) => ({ usd, source: 'REPORTED', complete: true });

describe('an agent that reports running totals', () => {
  it('is charged the differences across a restart of the server', async () => {
    const { scriptedAgent, workspaceRoot } = setScene();
    const agents = { counting: scriptedAgent(), forgetful: scriptedAgent({ env: { FORGETS_TOTAL: 1 } }) };
    const server = await spawnServer({ coding: { workspaceRoot }, agents });
    const sessions = await Promise.all(Object.keys(agents).map((agent) => openSession(server, agent)));
    const spend = (spendCents: number) =>
      Promise.all(sessions.map(async (session) => (await session.turn(steps({ spendCents }))).cost));

    expect(await spend(10)).toEqual([reported('0.1'), reported('0.1')]);
    expect(await spend(15)).toEqual([reported('0.15'), reported('0.15')]);
    await server.kill();
    await server.restart();
    expect(await spend(20)).toEqual([reported('0.2'), reported('0.2')]);
    for (const session of sessions) expect((await session.thread()).totalCost.usd).toBe('0.45');
    await server.stop();
  });

  it('is charged what it reported before a cancel or a crash, and the rest is not shown as free', async () => {
    const { server } = await serveScriptedAgent();
    const session = await openSession(server, 'coder');
    const turn = await session.start(steps({ spendCents: 10 }, { say: 'Working.' }, { waitForCancel: true }));
    await turn.hasSaid('Working.');
    expect((await turn.cancel()).cost).toMatchObject({ usd: '0.1', complete: false });
    const crashed = await session.turn(steps({ spendCents: 15 }, { crash: true }));
    expect(crashed.cost).toMatchObject({ usd: '0.15', complete: false });
    await processesEndIn(session.folder);
    expect((await session.turn(steps({ spendCents: 20 }))).cost).toEqual(reported('0.2'));
  });

  it('runs no further tool once the budget is spent', async () => {
    const { server } = await serveScriptedAgent({ permissionMode: 'bypass-permissions', budgetUsd: '0.10' });
    const session = await openSession(server, 'coder');
    const run = await session.turn(steps({ spendCents: 15 }, { edit: 'a.txt' }));
    expect(run).toMatchObject({ error: { code: 'BUDGET_EXCEEDED' }, cost: { usd: '0.15' } });
    expect(session.read('a.txt')).toBeNull();
  });
});

it('shows the cost of an agent that reports nothing as unknown, never as zero', async () => {
  const { server } = await serveScriptedAgent();
  const run = await (await openSession(server, 'coder')).turn('Hello.');
  expect(run).toMatchObject({ usage: null, cost: { usd: null, source: 'UNKNOWN', complete: false } });
});
