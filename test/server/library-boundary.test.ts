import { AsyncLocalStorage } from 'node:async_hooks';
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { Refusal } from '../../src/index.ts';
import { startPricedServer } from '../ledger/priced-server.ts';
import { ownServer } from '../support/own-server.ts';
import { startServer } from '../support/server.ts';
import { EVENTS, metric, newThread, post } from './wire.ts';

const MANUAL = readFileSync(new URL('../../docs/library.md', import.meta.url), 'utf8');
const namesInRow = (first: string) =>
  [...(MANUAL.split(`\n| \`${first}\` |`)[1]?.split('\n')[0] ?? '').matchAll(/`(\w+)`/g)].map(([, name]) => name);

describe("the library's results", () => {
  it('are copies, so a change to one is never stored', async () => {
    const { host } = await startServer();
    const { thread } = await host.threads.create({ metadata: { tags: ['a'] } });
    const threadId = thread.id;
    await host.state.save({ threadId, set: { cart: ['jar'] } });
    const event: any = (await (await host.feeds.stateChanges({ threadId })).next()).value;
    const loaded: any[] = [thread.metadata, (await host.threads.get(threadId))!.metadata];
    for (const list of [
      ...loaded.map(({ tags }) => tags),
      event.value,
      (await host.state.load(threadId))!.values.cart,
    ]) {
      list.push('changed');
    }
    await host.state.save({ threadId, set: { other: 1 } });
    expect((await host.threads.get(threadId))!.metadata).toEqual({ tags: ['a'] });
    expect((await host.state.load(threadId))!.values.cart).toEqual(['jar']);
    expect((await (await host.feeds.stateChanges({ threadId })).next()).value.value).toEqual(['jar']);
  });

  it('have only the fields that the manual lists, which also lists every function', async () => {
    const { server } = await startPricedServer(({ toolResults }) => (toolResults[0] ? 'Done.' : [{ tool: 'look' }]));
    const { host } = server;
    const { session, run } = await host.sessions.spawn({ agent: 'assistant', prompt: 'Hi', wait: true });
    const { threadId } = session;
    await host.tokens.create({ scope: 'READ', claims: { a: 1 } });
    const [, answer] = (await host.threads.messages({ threadId })).nodes;
    const toolCall = await host.threads.toolCall((answer!.parts[0] as any).toolCallId);
    expect([answer!.text, toolCall!.output]).toEqual(['Done.', 'Seen.']);

    for (const [type, record] of Object.entries({
      Thread: await host.threads.get(threadId),
      Session: session,
      Run: run,
      Message: answer,
      ToolCall: toolCall,
      Checkpoint: (await host.state.save({ threadId, set: { a: 1 } })).checkpoint,
      Token: (await host.tokens.list()).nodes[0],
      Schedule: (await host.schedules.create({ threadId, name: 'a', agent: 'echo', at: new Date('2999') })).schedule,
      Memory: (await host.memories.save({ ownerId: 'ann', text: 'Likes plums' })).memory,
    })) {
      expect(
        Object.keys(record!).filter((key) => !namesInRow(type).includes(key)),
        type,
      ).toEqual([]);
    }
    for (const [service, functions] of Object.entries(host.as({ tenant: 'acme', scope: 'READ' }))) {
      expect(namesInRow(service).sort(), service).toEqual(Object.keys(functions).sort());
    }
  });
});

describe("the library's inputs", () => {
  it('are refused by name when they have the wrong type', async () => {
    const host: any = (await startServer()).host;
    const circular: any = {};
    circular.self = circular;
    for (const [field, call] of Object.entries({
      prompt: () => host.sessions.spawn({ agent: 'echo', prompt: ['Hi'] }),
      agent: () => host.sessions.spawn({ prompt: 'Hi' }),
      input: () => host.sessions.spawn('echo'),
      id: () => host.threads.get({ id: 'a' }),
      whenBusy: () => host.sessions.query({ sessionId: 'a', prompt: 'Hi', whenBusy: 'later' }),
      'filter.createdFrom': () => host.runs.list({ filter: { createdFrom: 'yesterday' } }),
      'messages.0.text': () => host.messages.append({ threadId: 'a', messages: [{ role: 'user', text: 5 }] }),
      at: () => host.schedules.create({ threadId: 'a', name: 'a', agent: 'echo', at: 'in 5' }),
      'filter.createdBefore': () => host.runs.list({ filter: { createdBefore: '2026-02-30T00:00:00Z' } }),
      'messages.0.createdAt': () =>
        host.messages.append({ threadId: 'a', messages: [{ role: 'user', text: 'Hi', createdAt: Date.now() * 1000 }] }),
      offset: () => host.externalRuns.append({ runId: 'a', text: 'Hi', offset: Number.NaN }),
      interval: async () => host.statistics.ofRuns().series('fortnight'),
      tenant: async () => host.as({ scope: 'READ' }),
      metadata: () => host.threads.create({ metadata: { count: 1n } }),
      set: () => host.state.save({ threadId: 'a', set: circular }),
    })) {
      const error = await call().catch((thrown: unknown) => thrown);
      expect(error, field).toBeInstanceOf(Refusal);
      expect(error.field).toBe(field);
    }
  });

  it('may spell a word in either case, and an unknown key is warned of once', async () => {
    const warnings: string[] = [];
    const ignore = () => {};
    const log = { debug: ignore, info: ignore, error: ignore, warn: (_: object, text: string) => warnings.push(text) };
    const agents = {
      endless: {
        executor: 'code' as const,
        run: ({ signal }: any) => new Promise<string>((_, reject) => signal.addEventListener('abort', reject)),
      },
    };
    const host: any = (await startServer({ agents }, { log })).host;
    const { session } = await host.sessions.spawn({ agent: 'endless', prompt: 'One' });
    for (const whenBusy of ['reject', 'REJECT']) {
      const refused = host.sessions.query({ sessionId: session.id, prompt: 'Two', whenBusy, promt: 'Two' });
      await expect(refused).rejects.toMatchObject({ code: 'BUSY' });
    }
    expect(await host.statistics.ofRuns().series('day')).toEqual(await host.statistics.ofRuns().series('DAY'));
    await host.as({ tenant: 'acme', scope: 'write', ownerID: 'ann' }).threads.create();
    expect(warnings).toEqual([
      'sessions.query has no input "promt", so it is ignored',
      'as has no input "ownerID", so it is ignored',
    ]);
  });
});

it("a tool never sees the async context of anyone's request", async () => {
  const user = new AsyncLocalStorage<string>();
  const tools = { who: { description: 'Tells.', effect: 'read' as const, run: () => user.getStore() ?? 'nobody' } };
  const { server } = await startPricedServer(({ toolResults }) => toolResults[0] ?? [{ tool: 'who' }], {
    agents: { teller: { executor: 'model', model: 'local/large', tools } },
  });
  const { url } = await ownServer((request, response) =>
    user.run(String(request.headers.authorization), () => server.host.handleRequest(request, response)),
  );
  const tenants = await Promise.all(['acme', 'globex'].map((tenant) => server.withToken({ tenant, scope: 'WRITE' })));
  const ask = 'mutation { spawnSession(input: { agent: "teller", prompt: "Who?", wait: true }) { run { output } } }';
  const answers = await Promise.all([...tenants, ...tenants, ...tenants].map(({ token }) => post({ url, token }, ask)));
  expect(answers.map(({ data }) => data.spawnSession.run.output)).toEqual(Array(6).fill('nobody'));
});

describe('host.fetch', () => {
  const at = (path: string, init: RequestInit & { token?: string } = {}) =>
    new Request(`http://localhost/api/agents${path}`, {
      method: 'POST',
      ...init,
      headers: { 'content-type': 'application/json', authorization: `Bearer ${init.token}`, ...init.headers },
    });

  it('answers operations and uploads at any path, under the same sign-in and checks', async () => {
    const { host, token } = await startServer({ limits: { requestBytes: 1000 } });
    const body = JSON.stringify({ query: '{ viewer { scope } }' });
    expect(await (await host.fetch(at('', { body, token }))).json()).toEqual({ data: { viewer: { scope: 'ADMIN' } } });
    const statusOf = async (init: object) => (await host.fetch(at('', { body, token, ...init }))).status;
    expect(await statusOf({ token: 'wrong' })).toBe(401);
    expect(await statusOf({ headers: { origin: 'null' } })).toBe(403);
    expect(await statusOf({ body: ' '.repeat(2_000_000) })).toBe(413);
    expect(await statusOf({ method: 'OPTIONS', body: undefined })).toBe(204);

    const data = 'plum '.repeat(100_000);
    const { attachment, uploadUrl } = await host.attachments.create({
      name: 'a.txt',
      mediaType: 'text/plain',
      size: data.length,
    });
    const beside = (url: string, init?: RequestInit) => host.fetch(new Request(new URL(url, at('').url), init));
    expect((await beside(uploadUrl, { method: 'PUT', body: data })).ok).toBe(true);
    expect(await (await beside(attachment.url)).text()).toBe(data);
    await host.close();
    expect(await statusOf({})).toBe(503);
  });

  it('streams a subscription, and frees it when the reader cancels or the request is aborted', async () => {
    const server = await startServer();
    const threadId = await newThread(server);
    const body = JSON.stringify({ query: EVENTS, variables: { threadId } });
    const aborting = new AbortController();
    const readers = [];
    for (const signal of [null, aborting.signal]) {
      const response = await server.host.fetch(
        at('', { body, signal, token: server.token, headers: { accept: 'text/event-stream' } }),
      );
      readers.push(response.body!.pipeThrough(new TextDecoderStream()).getReader());
    }
    await server.saveState({ threadId, set: { later: true } });
    for (const reader of readers) {
      let text = '';
      while (!text.includes('"later"')) text += (await reader.read()).value ?? expect.fail('The stream ended.');
    }
    await readers[0]!.cancel();
    aborting.abort();
    await expect.poll(() => metric(server, 'threadhost_subscriptions'), { timeout: 30_000 }).toBe(0);
  });
});

it('finds a task by the id that the library gave it, and no other run', async () => {
  const { host } = await startServer();
  const { run } = await host.sessions.spawn({ agent: 'echo', prompt: 'Hi', wait: true });
  const { task } = await host.tasks.dispatch({ threadId: run!.threadId, name: 'check', agent: 'echo', wait: true });
  expect(await host.tasks.get(task.id)).toEqual(task);
  expect(await host.tasks.get(run!.id)).toBeNull();
});
