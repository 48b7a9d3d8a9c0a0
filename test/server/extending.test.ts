import { usePersistedOperations } from '@graphql-yoga/plugin-persisted-operations';
import { GraphQLError } from 'graphql';
import type { Plugin } from 'graphql-yoga';
import { describe, expect, it } from 'vitest';
import { Refusal, type ResolverContext, SetupError, type Thread } from '../../src/index.ts';
import { startServer } from '../support/server.ts';
import { connect, EVENTS, metric, newThread, openEvents, post, send } from './wire.ts';

describe('a Yoga plugin', () => {
  it('sees each operation, result and end, over HTTP and over a socket', async () => {
    const heard: string[] = [];
    let results = 0;
    const plugin: Plugin<any> = {
      onExecute({ args }) {
        heard.push(`execute as ${args.contextValue.viewer.scope}`);
        return { onExecuteDone: ({ result, setResult }) => setResult({ ...result, extensions: { traced: true } }) };
      },
      onSubscribe() {
        heard.push('subscribe');
        return {
          onSubscribeResult: () => ({
            onNext: ({ result, setResult }) => setResult({ ...result, extensions: { count: ++results } }),
            onEnd: () => void heard.push('end'),
          }),
        };
      },
    };
    const server = await startServer({ graphql: { plugins: [plugin] } });
    const threadId = await newThread(server);
    const socket = await connect(server);
    heard.length = 0;

    expect((await post(server, '{ __typename }')).extensions).toEqual({ traced: true });
    expect((await socket.start('1', '{ __typename }')).payload.extensions).toEqual({ traced: true });
    expect((await socket.start('2', EVENTS, { threadId })).payload.extensions).toEqual({ count: 1 });
    const events = await openEvents(server, EVENTS, { threadId });
    expect((await events.find()).payload.extensions).toEqual({ count: 2 });
    socket.say({ id: '2', type: 'complete' });
    events.response.destroy();
    const expected = ['execute as ADMIN', 'execute as ADMIN', 'subscribe', 'subscribe', 'end', 'end'];
    await expect.poll(() => heard, { timeout: 30_000 }).toEqual(expected);
    expect(await metric(server, 'threadhost_subscriptions')).toBe(0);
  });

  it('cannot change the viewer that later requests, or other hosts, act as', async () => {
    const meddler: Plugin<any> = {
      onExecute: ({ args }) => void Reflect.set(args.contextValue.viewer, 'tenant', 'acme'),
    };
    const server = await startServer({ graphql: { plugins: [meddler] } });
    for (const caller of [server, await server.withToken({ scope: 'READ' })]) {
      expect(await caller.request('{ viewer { tenant } }')).toEqual({ viewer: { tenant: 'default' } });
    }
    expect((await server.host.threads.create({})).thread.tenant).toBe('default');
  });

  it('can refuse an operation with a rule of its own, and lifts no limit', async () => {
    const noAgents: Plugin<any> = {
      onValidate({ addValidationRule, context }) {
        if (context.viewer.scope !== 'CHAT') return;
        addValidationRule((rules: any) => ({
          Field: ({ name }: any) =>
            void (name.value === 'agents' && rules.reportError(new GraphQLError('Not for you.'))),
        }));
      },
    };
    const server = await startServer({ graphql: { plugins: [noAgents] }, limits: { queryAliases: 1 } });
    const chat = await server.withToken({ scope: 'CHAT', ownerId: 'ann' });
    expect((await post(server, '{ agents { name } }')).errors).toBeUndefined();
    expect((await post(chat, '{ agents { name } }')).errors).toMatchObject([{ message: 'Not for you.' }]);
    const aliased = await post(server, '{ a: agents { name } b: agents { name } }');
    expect(aliased.errors).toMatchObject([{ extensions: { limit: 'queryAliases' } }]);
  });

  it('that is published works: persisted operations, on both transports', async () => {
    const known: Record<string, string> = { who: '{ viewer { scope } }' };
    const plugin = usePersistedOperations({ getPersistedOperation: (key) => known[key] ?? null });
    const server = await startServer({ graphql: { plugins: [plugin] } });
    const persisted = (sha256Hash: string) => ({ extensions: { persistedQuery: { version: 1, sha256Hash } } });
    const overHttp = (body: object) => send(server, { body: JSON.stringify(body) });
    const socket = await connect(server);
    const overSocket = (id: string, payload: object) => {
      socket.say({ id, type: 'subscribe', payload: { query: '', ...payload } });
      return socket.find((message) => message.id === id);
    };

    const data = { viewer: { scope: 'ADMIN' } };
    expect((await overHttp(persisted('who'))).data).toEqual(data);
    expect((await overSocket('1', persisted('who'))).payload).toEqual({ data });
    expect((await overHttp(persisted('other'))).errors).toMatchObject([{ message: 'PersistedQueryNotFound' }]);
    expect((await overHttp({ query: known.who })).errors).toMatchObject([{ message: 'PersistedQueryOnly' }]);
    expect((await overSocket('2', { query: known.who })).payload).toMatchObject([{ message: 'PersistedQueryOnly' }]);
  });
});

describe('fields of your own', () => {
  const typeDefs = `
    extend type Thread { shown: JSON!, reader: String }
    extend type StateEvent { reader: String }
    extend type Query { latest: Thread, byId(id: ID!): Thread, all: ThreadConnection!, failing(how: String!): String }
    extend type Mutation { note(threadId: ID!): Int }
    extend type Subscription { ticks: Int! }
  `;
  const reader = (_: unknown, _args: unknown, { viewer }: ResolverContext) => viewer.claims?.name;
  const failures: Record<string, Error> = {
    refusal: new Refusal('FORBIDDEN', 'No.'),
    graphql: new GraphQLError('Mine.'),
    fault: new Error('A password'),
  };
  const resolvers = {
    Thread: {
      reader,
      shown: (thread: Thread) => Object.assign(thread.metadata as object, { keys: Object.keys(thread) }),
    },
    StateEvent: { reader },
    Query: {
      latest: async (_: unknown, _args: unknown, { host }: ResolverContext) => (await host.threads.list()).nodes[0],
      byId: (_: unknown, { id }: { id: string }) => ({ id }),
      all: (_: unknown, _args: unknown, { host }: ResolverContext) => host.threads.list(),
      failing: (_: unknown, { how }: { how: string }) => Promise.reject(failures[how]),
    },
    Mutation: {
      note: async (_: unknown, { threadId }: { threadId: string }, { host }: ResolverContext) =>
        (await host.state.save({ threadId, set: { noted: true } })).checkpoint.stateVersion,
    },
    Subscription: {
      ticks: {
        async *subscribe() {
          yield* [{ ticks: 1 }, { ticks: 2 }];
        },
      },
    },
  };

  it("get copies of records and a host with the caller's rights, and can return records", async () => {
    const server = await startServer({ graphql: { typeDefs, resolvers } });
    const threadId = await newThread(server, { ownerId: 'ann', metadata: { a: 1 } });
    const [ann, bob] = await Promise.all(['ann', 'bob'].map((ownerId) => server.withToken({ scope: 'CHAT', ownerId })));
    const query = `{ latest { shown state { values } } byId(id: "${threadId}") { id } all { nodes { state { version } } } }`;

    const { latest, byId, all } = await ann!.request(query);
    expect(latest.state.values).toEqual({ first: true });
    expect(latest.shown.keys.sort()).toEqual(Object.keys((await server.host.threads.get(threadId))!).sort());
    expect([byId, all]).toEqual([{ id: threadId }, { nodes: [{ state: { version: 1 } }] }]);
    expect((await server.thread(threadId)).metadata).toEqual({ a: 1 });
    expect(await bob!.request(query)).toEqual({ latest: null, byId: null, all: { nodes: [] } });

    const note = `mutation { note(threadId: "${threadId}") }`;
    await expect(ann!.request(note)).rejects.toMatchObject({ code: 'FORBIDDEN' });
    expect(await server.request(note)).toEqual({ note: 2 });
    const failure = async (how: string) => (await post(server, `{ failing(how: "${how}") }`)).errors[0].message;
    expect(await Promise.all(Object.keys(failures).map(failure))).toEqual(['No.', 'Mine.', 'Unexpected error.']);
    expect(server.errors.splice(0)).toHaveLength(1);
  });

  it('send a page as the resolver left it', async () => {
    const isKept = ({ title }: Thread) => title === 'Kept';
    async function changed(_: unknown, _args: unknown, { host }: ResolverContext) {
      const page = await host.threads.list();
      return Object.assign(page, {
        nodes: page.nodes.filter(isKept),
        edges: page.edges.filter(({ node }) => isKept(node)),
      });
    }
    const copied = async (...args: Parameters<typeof changed>) => ({ ...(await changed(...args)) });
    const server = await startServer({
      graphql: {
        typeDefs: 'extend type Query { changed: ThreadConnection!, copied: ThreadConnection! }',
        resolvers: { Query: { changed, copied } },
      },
    });
    for (const title of ['Kept', 'Dropped']) await newThread(server, { title });
    const fields =
      '{ nodes { title state { version } } edges { node { title state { version } } } pageInfo { hasNextPage } }';
    const node = { title: 'Kept', state: { version: 1 } };
    const page = { nodes: [node], edges: [{ node }], pageInfo: { hasNextPage: false } };
    expect(await server.request(`{ changed ${fields} copied ${fields} }`)).toEqual({ changed: page, copied: page });
  });

  it("give null for an id that is not of the field's type", async () => {
    const byId = (_: unknown, { id }: { id: string }) => ({ id });
    const server = await startServer({
      graphql: {
        typeDefs: 'extend type Query { asThread(id: ID!): Thread, asTask(id: ID!): Task, asNode(id: ID!): Node }',
        resolvers: { Query: { asThread: byId, asTask: byId, asNode: byId } },
      },
    });
    const { run } = await server.host.sessions.spawn({ agent: 'echo', prompt: 'Hi', wait: true });
    const { task } = await server.host.tasks.dispatch({
      threadId: run!.threadId,
      name: 'a',
      agent: 'echo',
      wait: true,
    });
    const typesOf = async (id: string) => {
      const fields = ['asThread', 'asTask', 'asNode'].map((name) => `${name}(id: "${id}") { __typename }`);
      return Object.values(await server.request(`{ ${fields} }`)).map((node: any) => node?.__typename ?? null);
    };
    expect(await typesOf(run!.threadId)).toEqual(['Thread', null, 'Thread']);
    expect(await typesOf(run!.id)).toEqual([null, null, 'Run']);
    expect(await typesOf(task.id)).toEqual([null, 'Task', 'Run']);
  });

  it('are resolved for each subscriber, also for two with equal rights', async () => {
    const server = await startServer({ graphql: { typeDefs, resolvers } });
    const threadId = await newThread(server);
    const query = `subscription { stateChanges(threadId: "${threadId}") { key reader } }`;
    const sockets = [];
    for (const name of ['Ann', 'Bob'])
      sockets.push(await connect(await server.withToken({ scope: 'READ', claims: { name } })));
    await Promise.all(sockets.map((socket) => socket.start('1', query)));
    await server.saveState({ threadId, set: { next: 1 } });
    const live = sockets.map(({ find }) => find(({ payload }) => payload?.data.stateChanges.key === 'next'));
    expect((await Promise.all(live)).map(({ payload }) => payload.data.stateChanges.reader)).toEqual(['Ann', 'Bob']);

    const ticks = server.subscribe('subscription { ticks }');
    expect([await ticks.ended, ticks.items]).toEqual([[], [1, 2]]);
    expect(await metric(server, 'threadhost_subscriptions')).toBe(2);
  });

  it.each([
    [{ typeDefs: 'extend type Thread { a: Nothing }' }, /graphql.typeDefs.*Nothing/],
    [{ resolvers: { Thread: { title: () => '' } } }, /Thread.title is built in/],
    [{ resolvers: { Thread: { unknown: () => '' } } }, /Thread.unknown/],
  ])('are refused at the start when they are wrong: %j', async (graphql, message) => {
    const error = await startServer({ graphql }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(SetupError);
    expect(error.message).toMatch(message);
  });
});
