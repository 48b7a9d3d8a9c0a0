import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { git, processesEndIn, setScene, steps } from './scene.ts';
import { serveScriptedAgent } from './scripted-server.ts';
import { openSession } from './session.ts';

const shell = (command: string) => steps({ shell: command });

describe('a working directory', () => {
  it("is a new folder for each session under its tenant's root, or the one that is asked for", async () => {
    const { server, workspaceRoot } = await serveScriptedAgent();
    const [first, second] = [await openSession(server, 'coder'), await openSession(server, 'coder')];
    expect(first.folder).not.toBe(second.folder);
    expect(join(first.folder, '..')).toBe(join(workspaceRoot, 'default'));

    const named = await openSession(server, 'coder', { workingDir: 'clients/Zoë & Co' });
    const { output } = await named.turn(shell('pwd'));
    expect(output).toBe(`${join(workspaceRoot, 'default', 'clients/Zoë & Co')}\n`);
  });

  it('cannot lead out of the root', async () => {
    const { server, workspaceRoot, home } = await serveScriptedAgent();
    const root = join(workspaceRoot, 'default');
    mkdirSync(root, { recursive: true });
    symlinkSync(home, join(root, 'link'));
    symlinkSync(join(home, 'missing'), join(root, 'dangling'));
    writeFileSync(join(root, 'file'), '');

    const outside = ['..', '../other', 'a/../../other', '../default-2', home, 'link', 'link/new', 'dangling/new'];
    for (const workingDir of [...outside, 'file', 'file/new', ' ', 'a\0b', 'a'.repeat(300)]) {
      const refusal = { code: 'INVALID_INPUT', field: expect.arrayContaining(['workingDir']) };
      await expect(server.spawnSession({ agent: 'coder', workingDir }), workingDir).rejects.toMatchObject(refusal);
    }
    expect(readdirSync(home)).toEqual([]);
  });

  it('is checked again at the prompt, in case it has become a link', async () => {
    const { server, workspaceRoot, home } = await serveScriptedAgent();
    const session = await openSession(server, 'coder', { workingDir: 'project' });
    mkdirSync(join(workspaceRoot, 'default'), { recursive: true });
    symlinkSync(home, session.folder);
    expect((await session.turn(shell('touch a.txt'))).error?.message).toContain('outside the workspace root');
    expect(readdirSync(home)).toEqual([]);
  });

  it('works again in the next turn after the agent has deleted it', async () => {
    const { server } = await serveScriptedAgent();
    const session = await openSession(server, 'coder');
    expect(await session.turn(shell('rm -r "$PWD"'))).toMatchObject({ status: 'COMPLETED' });
    expect(await session.turn(shell('touch a.txt'))).toMatchObject({ error: null, fileChanges: [{ path: 'a.txt' }] });
  });
});

describe("a user's repository", () => {
  it('is worked in as it is, keeps its index, and outlives the thread', async () => {
    const scene = setScene();
    const repository = scene.repository({ 'a.txt': 'one\n', 'b.txt': 'two\n' });
    writeFileSync(join(repository, 'b.txt'), 'unsaved work\n');
    const { server } = await serveScriptedAgent({ repository }, {}, scene);
    const session = await openSession(server, 'coder');

    expect(session.folder).toBe(repository);
    expect((await session.turn(shell('echo more >> a.txt'))).fileChanges).toMatchObject([{ path: 'a.txt' }]);
    await server.deleteThread({ threadId: session.threadId });
    await processesEndIn(repository);
    expect(git(repository, 'status', '--short')).toBe(' M a.txt\n M b.txt\n');
  });

  it('gives each session a worktree and a branch of its own', async () => {
    const scene = setScene();
    const repository = scene.repository({ 'a.txt': 'one\n' });
    const { server } = await serveScriptedAgent({ repository, worktree: true }, {}, scene);
    const sessions = await Promise.all([1, 2, 3].map(() => openSession(server, 'coder')));
    const runs = await Promise.all(sessions.map((session, index) => session.turn(shell(`echo ${index} >> a.txt`))));

    for (const run of runs) expect(run.fileChanges).toMatchObject([{ path: 'a.txt', kind: 'MODIFIED' }]);
    expect(sessions.map((session) => session.read('a.txt'))).toEqual(['one\n0\n', 'one\n1\n', 'one\n2\n']);
    expect(git(repository, 'branch', '--list', 'threadhost/*').trim().split('\n')).toHaveLength(3);
    expect(git(repository, 'status', '--short')).toBe('');
  });

  it('runs none of its hooks when a worktree is made', async () => {
    const scene = setScene();
    const repository = scene.repository({ 'a.txt': 'one\n' });
    mkdirSync(join(repository, 'hooks'));
    writeFileSync(join(repository, 'hooks', 'post-checkout'), '#!/bin/sh\ntouch ran.txt\n', { mode: 0o755 });
    git(repository, 'config', 'core.hooksPath', join(repository, 'hooks'));
    const { server } = await serveScriptedAgent({ repository, worktree: true }, {}, scene);
    const session = await openSession(server, 'coder');
    await session.turn(steps({ say: 'Hello.' }));
    expect([session.read('a.txt'), session.read('ran.txt')]).toEqual(['one\n', null]);
  });

  it("brings a removed worktree back with its branch's commits, also for the next agent on the thread", async () => {
    const scene = setScene();
    const repository = scene.repository({ 'a.txt': 'one\n' });
    const { server } = await serveScriptedAgent({ repository, worktree: true }, {}, scene);
    const first = await openSession(server, 'coder');
    await first.turn(shell('echo two >> a.txt'));
    git(first.folder, 'commit', '--all', '--message', 'Add a line');
    await first.close();
    await processesEndIn(first.folder);
    rmSync(first.folder, { recursive: true });

    const second = await openSession(server, 'coder', { threadId: first.threadId });
    expect(await second.turn(shell('cat a.txt'))).toMatchObject({ error: null, output: 'one\ntwo\n' });
  });

  it.each([
    [false, /is not a folder/],
    [true, /Could not make a git worktree/],
  ])('that is missing fails the run by name (worktree: %s)', async (worktree, message) => {
    const scene = setScene();
    const repository = join(scene.folder, 'missing');
    const { server } = await serveScriptedAgent({ repository, worktree }, {}, scene);
    expect((await (await openSession(server, 'coder')).turn('Hello.')).error?.message).toMatch(message);
    expect(existsSync(repository)).toBe(false);
  });
});

describe("a run's file changes", () => {
  it('hold what it added, changed and deleted, each with its own diff', async () => {
    const { server } = await serveScriptedAgent();
    const session = await openSession(server, 'coder');
    await session.turn(
      shell('echo old > changed.txt; echo gone > deleted.txt; touch same.txt; echo "*.log" > .gitignore'),
    );
    const commands = [
      'echo new > changed.txt; rm deleted.txt; printf "\\0\\1" > image.png; echo "diff --git a b" > "ü \\"q\\".txt"',
      'touch ignored.log; mkdir node_modules; touch node_modules/a.js; git init --quiet clone; echo in > clone/a.txt',
    ];
    const { fileChanges } = await session.turn(shell(commands.join('; ')));
    expect(fileChanges).toEqual([
      { path: 'changed.txt', kind: 'MODIFIED', diff: expect.stringMatching(/\n-old\n\+new\n$/) },
      { path: 'clone/a.txt', kind: 'ADDED', diff: expect.stringMatching(/\n\+in\n$/) },
      { path: 'deleted.txt', kind: 'DELETED', diff: expect.stringMatching(/\n-gone\n$/) },
      { path: 'image.png', kind: 'ADDED', diff: null },
      { path: 'ü "q".txt', kind: 'ADDED', diff: expect.stringMatching(/\n\+diff --git a b\n$/) },
    ]);
  });

  it('leave out what others changed between two runs', async () => {
    const { server } = await serveScriptedAgent();
    const session = await openSession(server, 'coder');
    await session.turn('Hello.');
    writeFileSync(session.path('mine.txt'), 'By the user');
    expect((await session.turn('Hello.')).fileChanges).toEqual([]);
  });

  it('stop at the limits on files and on diffs', async () => {
    const { server } = await serveScriptedAgent({}, { coding: { changedFiles: 3, diffBytes: 1000 } });
    const session = await openSession(server, 'coder');
    const { fileChanges } = await session.turn(shell('echo 1 > a; seq 1000 > b; echo 3 > c; echo 4 > d'));
    expect(fileChanges.map(({ path, diff }) => [path, diff !== null])).toEqual([
      ['a', true],
      ['b', false],
      ['c', true],
    ]);
  });

  it('are reported for a canceled run too', async () => {
    const { server } = await serveScriptedAgent();
    const session = await openSession(server, 'coder');
    const turn = await session.start(steps({ shell: 'touch a.txt; echo Begun.' }, { waitForCancel: true }));
    await turn.hasSaid('Begun.');
    expect((await turn.cancel()).fileChanges).toMatchObject([{ path: 'a.txt' }]);
  });
});
