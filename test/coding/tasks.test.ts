import { describe, expect, it } from 'vitest';
import { git, processesEndIn, processesIn, setScene, steps } from './scene.ts';
import { serveScriptedAgent } from './scripted-server.ts';
import { openSession } from './session.ts';

describe('a coding agent as a background task', () => {
  it("works in the session's folder, asks for approval, and leaves no process", async () => {
    const { server } = await serveScriptedAgent();
    const session = await openSession(server, 'coder');
    const task = await session.dispatch({
      name: 'fix',
      agent: 'coder',
      input: steps({ edit: 'a.txt' }, { say: 'Fixed.' }),
    });
    await task.approval();
    expect(await session.turn(steps({ say: 'Meanwhile.' }))).toMatchObject({ output: 'Meanwhile.' });
    await task.answer('ALLOW');

    expect(await task.end()).toMatchObject({ status: 'COMPLETED', fileChanges: [{ path: 'a.txt' }] });
    expect(session.read('a.txt')).toBe('edited\n');
    expect((await session.thread()).state?.values).toEqual({ 'fix:result': 'Fixed.' });
    expect(processesIn(session.folder)).toHaveLength(1);
  });

  it("can have a worktree of its own, made from the session's repository", async () => {
    const scene = setScene();
    const repository = scene.repository({ 'a.txt': 'one\n' });
    const agents = { apart: scene.scriptedAgent({ worktree: true }) };
    const { server } = await serveScriptedAgent({ repository }, { agents }, scene);
    const session = await openSession(server, 'coder');
    const task = await session.dispatch({ name: 'try', agent: 'apart', input: steps({ shell: 'echo two >> a.txt' }) });

    expect((await task.end()).fileChanges).toMatchObject([{ path: 'a.txt', kind: 'MODIFIED' }]);
    expect(session.read('a.txt')).toBe('one\n');
    expect(git(repository, 'worktree', 'list')).toContain('[threadhost/');
  });

  it("finds the session's worktree made, even before the session's first prompt", async () => {
    const scene = setScene();
    const repository = scene.repository({ 'a.txt': 'one\n' });
    const agents = { reviewer: scene.scriptedAgent() };
    const { server } = await serveScriptedAgent({ repository, worktree: true }, { agents }, scene);
    const session = await openSession(server, 'coder');
    const task = await session.dispatch({
      name: 'look',
      agent: 'reviewer',
      input: steps({ shell: 'touch b.txt; ls' }),
    });
    expect((await task.end()).output).toBe('a.txt\nb.txt\n');
    expect((await session.turn(steps({ shell: 'ls' }))).output).toBe('a.txt\nb.txt\n');
  });

  it('gets a folder of its own beside a session that has none', async () => {
    const { server, workspaceRoot } = await serveScriptedAgent();
    const session = await openSession(server, 'echo');
    const task = await session.dispatch({ name: 'where', agent: 'coder', input: steps({ shell: 'pwd' }) });
    expect((await task.end()).output).toContain(`${workspaceRoot}/default/`);
    await processesEndIn(workspaceRoot);
  });

  it("is bound by the session's narrower permission mode", async () => {
    const { server } = await serveScriptedAgent({ permissionMode: 'bypass-permissions' });
    const session = await openSession(server, 'coder', { permissionMode: 'REJECT_ALL' });
    const task = await session.dispatch({ name: 'fix', agent: 'coder', input: steps({ edit: 'a.txt' }) });
    expect((await task.end()).toolCalls).toMatchObject([{ status: 'DENIED' }]);
  });
});

describe("a task's outcome", () => {
  const finding = { name: 'check', agent: 'echo', input: 'Two tests fail.' };
  const timesTold = (prompts: string[]) => prompts.map((prompt) => prompt.split('Two tests fail.').length - 1);

  it('with NEXT_TURN reaches a coding agent once, also when its program has stopped in between', async () => {
    const { server, prompts } = await serveScriptedAgent({}, { coding: { idleSeconds: 0.05 } });
    const session = await openSession(server, 'coder');
    await session.turn('First.');
    await (await session.dispatch({ ...finding, delivery: 'NEXT_TURN' })).end();
    for (const prompt of ['Second.', 'Third.']) {
      await processesEndIn(session.folder);
      await session.turn(prompt);
    }
    expect(timesTold(prompts())).toEqual([0, 1, 0]);
    expect(prompts()[1]).toMatch(/^<task-output name="check".*Second\.$/s);
  });

  it('with WAKE reaches it once, in a turn of its own', async () => {
    const { server, prompts } = await serveScriptedAgent();
    const session = await openSession(server, 'coder');
    await (await session.dispatch({ ...finding, delivery: 'WAKE' })).end();
    const turns = (await session.thread()).runs.nodes.filter(({ kind }) => kind === 'TURN');
    expect(turns).toHaveLength(1);
    expect(await server.finished(turns[0].id)).toMatchObject({ output: 'Heard.' });
    await session.turn('Next.');
    expect(timesTold(prompts())).toEqual([1, 0]);
  });
});
