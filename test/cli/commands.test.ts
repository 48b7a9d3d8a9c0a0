import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { connect, EVENTS, newThread, openEvents, post } from '../server/wire.ts';
import { createTestClient } from '../support/client.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { startServer, temporaryFolder } from '../support/server.ts';
import { run, serve, start } from './command.ts';

describe('threadhost --help', () => {
  it('lists the commands within 80 columns', async () => {
    const { status, stdout } = await run(['--help']);
    expect(status).toBe(0);
    for (const name of ['serve', 'init', 'doctor', 'chat', 'token', 'export', 'backup', 'transfer'])
      expect(stdout).toMatch(new RegExp(`^  ${name} `, 'm'));
    expect(stdout.split('\n').filter((line) => line.length > 80)).toEqual([]);
  });
});

describe('a command after its flags', () => {
  it('is told where it belongs', async () => {
    const { status, stderr } = await run(['--data-dir', 'here', 'doctor']);
    expect([status, stderr]).toEqual([1, "error: put 'doctor' before its flags. See: threadhost --help\n"]);
  });
});

describe('threadhost init', () => {
  it('writes a configuration that serves and can be talked to, and never overwrites one', async () => {
    const cwd = temporaryFolder();
    expect((await run(['init'], { cwd })).status).toBe(0);
    const { url } = await serve([], { cwd });
    const chat = await run(['chat', 'greeter', '--url', url], { cwd, input: 'Hi\n' });
    expect(chat).toMatchObject({
      status: 0,
      stdout: 'Hello! You said: Hi\n[compliance_check: No violations detected]\n',
    });

    writeFileSync(join(cwd, 'threadhost.config.ts'), '// mine');
    expect(await run(['init'], { cwd })).toMatchObject({ status: 1, stderr: expect.stringContaining('already there') });
    expect(readFileSync(join(cwd, 'threadhost.config.ts'), 'utf8')).toBe('// mine');
  });
});

describe('threadhost doctor', () => {
  it('passes with no configuration, and says how to get what is missing', async () => {
    const { status, stdout } = await run(['doctor']);
    expect(stdout).toMatch(/^ok +database +SQLite/m);
    expect(stdout).toMatch(/^ok +executor model +built in: resume, approvals, exact cost, system prompt$/m);
    expect(stdout).toMatch(/^ok +executor code +built in: resume$/m);
    expect(stdout).toMatch(/^ok +executor codex +installed: resume, approvals/m);
    expect(stdout).toMatch(/^off +provider openai +Set OPENAI_API_KEY/m);
    expect(status).toBe(0);
  });

  it('fails for what an agent needs and does not have', async () => {
    const [up, down] = [await startScriptedModel(() => ''), await startScriptedModel(() => '')];
    await down.close();
    const cwd = temporaryFolder();
    const config = {
      providers: { up: up.provider(), down: down.provider() },
      agents: {
        helper: { executor: 'model', model: 'up/a', fallbacks: ['down/a', 'openai/a'] },
        other: { executor: 'acp', command: 'no-such-program' },
      },
    };
    writeFileSync(join(cwd, 'threadhost.config.json'), JSON.stringify(config));
    const { status, stdout } = await run(['doctor'], { cwd });
    expect(stdout).toMatch(/^ok +provider up +answers/m);
    expect(stdout).toMatch(/^FAIL +provider down +Nothing answers/m);
    expect(stdout).toMatch(/^FAIL +provider openai +Set OPENAI_API_KEY/m);
    expect(stdout).toMatch(/^FAIL +agent other +There is no program "no-such-program"/m);
    expect(status).toBe(1);
  });
});

describe('threadhost token', () => {
  it('works beside a live server, whose subscriptions end at a revocation', async () => {
    const { url, cwd } = await serve();
    const created = await run(['token', 'create', '--tenant', 'acme', '--scope', 'write', '--name', 'back\x1b[2Jend'], {
      cwd,
    });
    const writer = createTestClient(url, created.stdout.trim());
    const threadId = await newThread(writer);
    const socket = await connect(writer);
    const events = await openEvents(writer, EVENTS, { threadId });
    await socket.start('1', EVENTS, { threadId });

    const { id } = JSON.parse((await run(['token', 'list', '--tenant', 'acme', '--json'], { cwd })).stdout);
    expect((await run(['token', 'revoke', id], { cwd })).status).toBe(0);
    expect((await socket.closed).code).toBe(4403);
    expect((await events.find(({ payload }) => payload.errors)).payload.errors[0].message).toContain('revoked');
    expect((await post(writer, '{ __typename }')).httpStatus).toBe(401);

    expect((await run(['token', 'list', '--tenant', 'acme'], { cwd })).stdout).toMatch(
      /WRITE +revoked +- +- +backend\n/,
    );
    const stored = ['threadhost.db', 'threadhost.db-wal'].map((file) =>
      readFileSync(join(cwd, '.threadhost', file), 'latin1'),
    );
    expect(stored.join()).toContain(id);
    expect(stored.join()).not.toContain(writer.token);
  });
});

describe('threadhost chat', () => {
  it('asks for each approval, and keeps control characters off the screen', async () => {
    const model = await startScriptedModel(({ toolResults, prompt }) =>
      toolResults.length > 0 ? `Tool said \x1b[2J${toolResults[0]}` : [{ tool: 'refund', input: { order: prompt } }],
    );
    const refunded: unknown[] = [];
    const refund = {
      description: 'Refunds.',
      inputSchema: { type: 'object' },
      run: (input) => refunded.push(input) && 'paid',
    };
    const server = await startServer({
      providers: { local: model.provider() },
      agents: { clerk: { executor: 'model', model: 'local/a', tools: { refund } } },
    });
    const chat = start(['chat', 'clerk', '--url', server.url], { env: { THREADHOST_TOKEN: server.token } });
    chat.child.stdin.write('one\n');
    await chat.printed(/wants to use refund[\s\S]*"one"/);
    expect(refunded).toEqual([]);
    chat.child.stdin.end('y\ntwo\nn\n');

    const { status, stdout, stderr } = await chat.exited;
    expect(refunded).toEqual([{ order: 'one' }]);
    expect(stdout).toMatch(/\[refund completed.*\nTool said paid\n[\s\S]*\[refund denied/);
    expect(stderr).toMatch(/--thread thr_/);
    expect(status).toBe(0);
  });

  it('continues a thread without repeating it, and names an agent or a server that is not there', async () => {
    const server = await startServer();
    const env = { THREADHOST_TOKEN: server.token };
    const first = await run(['chat', 'echo', '--url', server.url], { env, input: 'one\n' });
    const thread = /thr_\w+/.exec(first.stderr)![0];
    expect((await run(['chat', 'echo', '--url', server.url, '--thread', thread], { env, input: 'two\n' })).stdout).toBe(
      'two\n',
    );

    expect(await run(['chat', 'nobody', '--url', server.url], { env })).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/^error: .*agent/),
    });
    await server.host.close();
    expect((await run(['chat', 'echo', '--url', server.url], { env })).stderr).toMatch(/^error: No server answers/);
  });
});
