import { once } from 'node:events';
import { json } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { type Authenticate, createHost, Refusal, SetupError } from '../../src/index.ts';
import { ownServer } from '../support/own-server.ts';
import { startServer } from '../support/server.ts';
import { connect, dial, EVENTS, post, send } from './wire.ts';

const VIEWER = '{ viewer { tenant scope ownerId } }';

describe('calls in-process', () => {
  it('do the main job, on the data that the API serves', async () => {
    const server = await startServer();
    const { sessions, feeds, state, tasks } = server.host;
    const { session, run } = await sessions.spawn({ agent: 'demo', prompt: 'Hello', wait: true });
    const { threadId } = session;
    expect(run).toMatchObject({ status: 'COMPLETED', output: 'Hello' });
    for await (const event of await feeds.taskUpdates({ threadId })) if (event.stateKey) break;

    await state.save({ threadId, set: { customer: 'Ada' } });
    await tasks.dispatch({ threadId, name: 'copy', agent: 'echo', input: 'Again', wait: true });
    const values = { 'compliance_check:result': 'No violations detected', customer: 'Ada', 'copy:result': 'Again' };
    expect((await state.load(threadId))?.values).toEqual(values);
    expect((await server.thread(threadId)).state?.values).toEqual(values);
    expect(await tasks.dispatcher(threadId)).toMatchObject({ availablePermits: 5, activeCount: 2 });
  });

  it('throw a Refusal, and keep a viewer to what its token would see', async () => {
    const { host } = await startServer();
    const user = (ownerId?: string) => host.as({ tenant: 'acme', scope: 'CHAT', ownerId });
    const { thread } = await user('a').threads.create();
    expect(await user('a').threads.get(thread.id)).toMatchObject({ tenant: 'acme', ownerId: 'a' });
    expect([await user('b').threads.get(thread.id), await host.threads.get(thread.id)]).toEqual([null, null]);

    const refusal = await user('a')
      .state.save({ threadId: thread.id, set: { a: 1 } })
      .catch((error) => error);
    expect(refusal).toBeInstanceOf(Refusal);
    expect(refusal.code).toBe('FORBIDDEN');
    expect(() => user(undefined)).toThrow('needs an owner or a thread');
  });

  it("end a feed's loop when the host closes", async () => {
    const { host } = await startServer();
    const { thread } = await host.threads.create();
    const waiting = (await host.feeds.stateChanges({ threadId: thread.id })).next();
    await host.close();
    expect(await waiting).toMatchObject({ done: true });
  });

  it('are refused once the host is closed', async () => {
    const { host } = await startServer();
    const { threads } = host.as({ tenant: 'acme', scope: 'WRITE' });
    await host.close();
    expect(() => threads.list()).toThrow('The host is closed.');
    expect(() => host.sessions.spawn({ agent: 'echo', prompt: 'Late' })).toThrow('The host is closed.');
  });
});

describe('createHost', () => {
  it('rejects a bad configuration with a SetupError that names the key', async () => {
    const error = await createHost({ prot: 1 } as object).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(SetupError);
    expect(error.message).toContain('"prot"');
  });

  it('gives two hosts in one process nothing in common', async () => {
    const greeting = (text: string) => ({
      token: text,
      agents: { greet: { executor: 'code' as const, run: () => text } },
    });
    const [one, two] = [await startServer(greeting('one')), await startServer(greeting('two'))];
    const spawn = async (server: typeof one) =>
      (await server.spawnSession({ agent: 'greet', prompt: 'Hi', wait: true })).run;
    const runs = await Promise.all([spawn(one), spawn(two)]);
    expect(runs.map(({ output }) => output)).toEqual(['one', 'two']);
    expect(await two.run(runs[0].id)).toBeNull();
    expect((await post({ url: two.url, token: one.token }, VIEWER)).httpStatus).toBe(401);
    for (const { host } of [one, two]) expect(await host.metrics()).toMatch(/^threadhost_runs_total\{.*\} 1$/m);
    await one.stop();
    expect((await spawn(two)).output).toBe('two');
  });
});

describe("a host on the user's own server", () => {
  const authenticate: Authenticate = ({ headers: { cookie } }) => {
    if (cookie === 'user=banned') throw new Refusal('FORBIDDEN', 'This account is closed.');
    return cookie ? { tenant: 'acme', scope: 'CHAT', ownerId: cookie.slice('user='.length) } : null;
  };

  it('takes one path, and leaves the other requests and upgrades to their owner', async () => {
    const { host, token } = await startServer();
    const { server, url } = await ownServer((_, response) => response.end('my app'));
    const mine = new WebSocketServer({ server, path: '/mine' }).on('connection', (socket) => socket.close(4000));
    host.mount(server, { path: '/api/agents' });
    const query = { path: '/api/agents', body: JSON.stringify({ query: VIEWER }) };

    expect((await send({ url, token }, query)).data.viewer.scope).toBe('ADMIN');
    expect((await send({ url, token }, { ...query, headers: { origin: 'null' } })).httpStatus).toBe(403);
    const socket = await connect({ url, token }, {}, '/api/agents');
    expect((await socket.start('1', VIEWER)).type).toBe('next');
    expect((await once(new WebSocket(url + mine.options.path), 'close'))[0]).toBe(4000);

    await host.close();
    expect((await socket.closed).code).toBe(1012);
    expect((await send({ url, token }, query)).httpStatus).toBe(503);
    expect((await send({ url }, { path: '/graphql' })).body).toBe('my app');
  });

  it('signs callers in with their own function, and falls back on tokens', async () => {
    const { host, token } = await startServer({}, { authenticate });
    const { server, url } = await ownServer((_, response) => response.end());
    host.mount(server);
    const as = (user: string) => ({ cookie: `user=${user}` });

    const spawn = 'mutation { spawnSession(input: { agent: "echo", prompt: "Hi" }) { run { threadId } } }';
    const { threadId } = (await post({ url }, spawn, {}, as('a'))).data.spawnSession.run;
    const follow = async (user: string) => (await connect({ url }, as(user))).start('1', EVENTS, { threadId });
    expect((await follow('a')).type).toBe('next');
    expect((await follow('b')).payload).toMatchObject([{ extensions: { code: 'NOT_FOUND' } }]);

    expect((await post({ url }, VIEWER)).httpStatus).toBe(401);
    expect((await post({ url, token }, VIEWER)).data.viewer).toMatchObject({ tenant: 'default', scope: 'ADMIN' });
    expect((await post({ url }, VIEWER, {}, as('banned'))).httpStatus).toBe(403);
    expect(await (await dial({ url }, as('banned'))).closed).toEqual({ code: 4401, reason: 'This account is closed.' });
  });

  it('answers a request whose body a middleware has parsed', async () => {
    const { host, token } = await startServer();
    const { url } = await ownServer(async (request, response) =>
      host.handleRequest(Object.assign(request, { body: await json(request), url: '/' }), response),
    );
    for (const body of ['{"query":"{ __typename }"}', ['{"query":', '"{ __typename }"}']]) {
      expect((await send({ url, token }, { body })).data).toEqual({ __typename: 'Query' });
    }
  });
});
