import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { ListCodingApprovalsDocument } from '../generated/graphql.ts';
import { steps } from './scene.ts';
import { serveScriptedAgent } from './scripted-server.ts';
import { openSession } from './session.ts';

describe('an approval', () => {
  it('is listed for a page that was reloaded, and is answered once', async () => {
    const { server } = await serveScriptedAgent();
    const session = await openSession(server, 'coder');
    const turn = await session.start(steps({ execute: 'echo line >> log.txt; echo done' }));
    await server.runWhen(turn.id, ({ status }) => status === 'AWAITING_INPUT');

    const { nodes } = (await server.request(ListCodingApprovalsDocument, {})).pendingApprovals;
    expect(nodes).toMatchObject([{ name: 'execute', input: { command: 'echo line >> log.txt; echo done' } }]);
    const allow = () => server.answerApproval({ toolCallId: nodes[0].id, decision: 'ALLOW' });
    const answers = await Promise.allSettled([allow(), allow()]);

    expect(answers.filter(({ status }) => status === 'rejected')).toMatchObject([{ reason: { code: 'CONFLICT' } }]);
    expect((await turn.end()).toolCalls).toMatchObject([{ status: 'COMPLETED', output: 'done\n' }]);
    expect(session.read('log.txt')).toBe('line\n');
    const statuses = (await session.events()).flatMap((event) =>
      'toolCallStatus' in event ? event.toolCallStatus : [],
    );
    expect(statuses).toEqual(['RUNNING', 'AWAITING_INPUT', 'RUNNING', 'COMPLETED']);
  });

  it('with ALLOW_FOR_SESSION covers that tool, and no other', async () => {
    const { server } = await serveScriptedAgent();
    const session = await openSession(server, 'coder');
    const turn = await session.start(steps({ edit: 'a.txt' }, { edit: 'b.txt' }, { execute: 'touch c.txt' }));
    await turn.answer('ALLOW_FOR_SESSION');
    expect(await turn.answer('DENY')).toMatchObject({ name: 'execute' });
    expect((await turn.end()).fileChanges).toMatchObject([{ path: 'a.txt' }, { path: 'b.txt' }]);
  });

  it("expires into a denial, and the wait does not count against the turn's timeout", async () => {
    const { server } = await serveScriptedAgent({ timeoutSeconds: 5 }, { approvals: { expireSeconds: 5.5 } });
    const session = await openSession(server, 'coder');
    const run = await (await session.start(steps({ edit: 'a.txt' }, { say: 'Going on.' }))).end();
    expect(run).toMatchObject({ status: 'COMPLETED', output: expect.stringContaining('Going on.'), fileChanges: [] });
    expect(run.toolCalls).toMatchObject([{ status: 'DENIED' }]);
  });

  it('ends with its canceled run, and the session goes on', async () => {
    const { server } = await serveScriptedAgent();
    const session = await openSession(server, 'coder');
    const turn = await session.start(steps({ edit: 'a.txt' }));
    await turn.approval();
    expect((await turn.cancel()).toolCalls).toMatchObject([{ status: 'CANCELED' }]);
    expect(session.read('a.txt')).toBeNull();
    expect(await session.turn(steps({ say: 'Back.' }))).toMatchObject({ output: 'Back.' });
  });

  it('ends when the agent crashes while it waits', async () => {
    const { server, heard } = await serveScriptedAgent();
    const turn = await (await openSession(server, 'coder')).start(steps({ edit: 'a.txt' }));
    await turn.approval();
    process.kill(heard('initialize')[0].pid, 'SIGKILL');
    const error = { code: 'AGENT', message: expect.stringContaining('SIGKILL') };
    expect(await turn.end()).toMatchObject({ error, pendingApprovals: [] });
  });

  it('is still needed under ACCEPT_EDITS for a file outside the folder, or one that can run commands', async () => {
    const { server, home } = await serveScriptedAgent({ permissionMode: 'accept-edits' });
    const session = await openSession(server, 'coder');
    expect(await session.turn(steps({ edit: 'plain.txt' }))).toMatchObject({ fileChanges: [{ path: 'plain.txt' }] });
    symlinkSync(home, session.path('link'));
    symlinkSync(join(home, 'a.txt'), session.path('dangling'));

    const paths = [join(home, 'a.txt'), '../a.txt', 'link/a.txt', 'dangling', '.git/hooks/pre-commit', '.mcp.json'];
    const turn = await session.start(steps(...paths.map((edit) => ({ edit }))));
    for (const path of paths) expect((await turn.answer('DENY')).input).toEqual({ path });
    await turn.end();
    expect(existsSync(join(home, 'a.txt'))).toBe(false);
  });
});

describe('a question', () => {
  const form = (properties: object) => ({ ask: { message: 'About the release', requestedSchema: { properties } } });

  it('is asked for each field of a form, and each reply gets its type', async () => {
    const { server } = await serveScriptedAgent({ permissionMode: 'bypass-permissions' });
    const fields = {
      channel: { type: 'string', title: 'Channel', enum: ['beta', 'stable'] },
      copies: { type: 'integer' },
      announce: { type: 'boolean' },
    };
    const turn = await (await openSession(server, 'coder')).start(steps(form(fields)));
    const asked = [];
    for (const reply of ['beta', '3', 'yes']) asked.push((await turn.answer('ALLOW', reply)).question);

    expect(asked[0]).toEqual({ text: 'About the release\nChannel', options: ['beta', 'stable'] });
    expect(JSON.parse((await turn.end()).output!)).toEqual({
      action: 'accept',
      content: { channel: 'beta', copies: 3, announce: true },
    });
  });

  it('that nobody answers is declined, and the run goes on', async () => {
    const { server } = await serveScriptedAgent({}, { approvals: { expireSeconds: 0.1 } });
    const turn = await (await openSession(server, 'coder')).start(steps(form({ name: { type: 'string' } })));
    expect(await turn.end()).toMatchObject({ status: 'COMPLETED', output: '{"action":"decline"}' });
  });
});
