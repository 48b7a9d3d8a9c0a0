import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { startServer } from '../support/server.ts';
import { openSession, wait, withModel } from './fixture.ts';

const PAGE = 'nodes { id } edges { cursor } pageInfo { hasNextPage hasPreviousPage startCursor endCursor }';
const ARGS = '$first: Int, $after: String, $last: Int, $before: String';
const PASSED = 'first: $first, after: $after, last: $last, before: $before';

describe('every list', () => {
  it('gives each item once, forward and backward', async () => {
    const { server } = await withModel();
    const { threadId, ask, dispatch } = await openSession(server);
    for (const name of ['a', 'b', 'c', 'd', 'e']) {
      await Promise.all([ask(name, wait), dispatch(name, name, wait), openSession(server)]);
    }
    const lists = [
      ...['threads(', 'threads(orderBy: ACTIVITY, ', 'sessions(', 'runs('].map(
        (list) => `list: ${list}${PASSED}) { ${PAGE} }`,
      ),
      ...['messages', 'runs', 'tasks', 'checkpoints'].map(
        (list) => `thread(id: "${threadId}") { list: ${list}(${PASSED}) { ${PAGE} } }`,
      ),
    ];
    for (const list of lists) {
      const read = (args: object) =>
        server.request(`query (${ARGS}) { ${list} }`, args).then((data) => (data.thread ?? data).list);
      const { nodes: all } = await read({});
      const [forward, backward] = [[await read({ first: 2 })], [await read({ last: 2 })]];
      while (forward.at(-1).pageInfo.hasNextPage)
        forward.push(await read({ first: 2, after: forward.at(-1).pageInfo.endCursor }));
      while (backward[0].pageInfo.hasPreviousPage)
        backward.unshift(await read({ last: 2, before: backward[0].pageInfo.startCursor }));
      expect(all.length, list).toBeGreaterThanOrEqual(5);
      for (const pages of [forward, backward])
        expect(
          pages.flatMap(({ nodes }) => nodes),
          list,
        ).toEqual(all);
      for (const bad of [{ first: -1 }, { first: 1, last: 1 }, { after: 'nonsense' }]) {
        await expect(read(bad)).rejects.toMatchObject({ code: 'INVALID_INPUT' });
      }
    }
  });
});

describe('an id', () => {
  it('of any type is found by node', async () => {
    const { server } = await withModel();
    const { threadId, sessionId, ask, dispatch } = await openSession(server);
    const [run, task] = [await ask('Hi', wait), await dispatch('check', 'x', wait)];
    const { state, messages } = await server.thread(threadId);
    const ids = {
      Thread: threadId,
      Session: sessionId,
      Run: run.id,
      Task: task.id,
      Checkpoint: state!.id,
      Message: messages.nodes[0]!.id,
    };
    for (const [__typename, id] of Object.entries(ids)) {
      expect((await server.request('query ($id: ID!) { node(id: $id) { __typename id } }', { id })).node).toEqual({
        __typename,
        id,
      });
    }
  });
});

describe('mangled', () => {
  const mangled = (valid: string) =>
    fc
      .tuple(
        fc.nat(valid.length),
        fc.nat(8),
        fc.oneof(fc.string({ unit: 'binary' }), fc.stringMatching(/^[0-9_ \0'-]{1,20}$/)),
      )
      .map(([at, cut, added]) => valid.slice(0, at) + added + valid.slice(at + cut));
  const SEEDED = { seed: 7, numRuns: 150 };

  it('ids give null or the thing itself, and never a fault', async () => {
    const server = await startServer();
    const threadId = (await server.createThread({})).thread.id;
    const { checkpoint } = await server.saveState({ threadId });
    const query = `query ($id: ID!) {
      node(id: $id) { id } thread(id: $id) { id } task(id: $id) { id } runs(filter: { threadId: $id }) { nodes { id } }
    }`;
    const property = fc.asyncProperty(fc.oneof(mangled(threadId), mangled(checkpoint.id)), async (id) => {
      expect([null, { id }]).toContainEqual((await server.request(query, { id })).node);
    });
    await fc.assert(property, SEEDED);
  });

  it('cursors give a page or INVALID_INPUT', async () => {
    const server = await startServer();
    await server.createThread({});
    const query = 'query ($after: String) { threads(orderBy: ACTIVITY, after: $after) { pageInfo { endCursor } } }';
    const cursor = (await server.request(query)).threads.pageInfo.endCursor;
    const inside = mangled(Buffer.from(cursor, 'base64url').toString()).map((text) =>
      Buffer.from(text).toString('base64url'),
    );
    const property = fc.asyncProperty(fc.oneof(mangled(cursor), inside), async (after) => {
      expect([undefined, 'INVALID_INPUT']).toContain(
        (await server.send(query, { after })).errors?.[0]?.extensions?.code,
      );
    });
    await fc.assert(property, SEEDED);
  });
});
