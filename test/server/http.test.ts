import { request } from 'node:http';
import { serverAudits } from 'graphql-http';
import { describe, expect, it } from 'vitest';
import { startServer } from '../support/server.ts';
import { EVENTS, newThread, openEvents, post, send } from './wire.ts';

describe('GraphQL over HTTP', () => {
  it("passes all of graphql-http's audits", async () => {
    const server = await startServer();
    const fetchFn = (url: string, init?: RequestInit) =>
      fetch(url, { ...init, headers: { ...init?.headers, authorization: `Bearer ${server.token}` } });
    const audits = serverAudits({ url: `${server.url}/graphql`, fetchFn });
    const results = await Promise.all(audits.map(({ fn }) => fn()));
    expect(results.length).toBeGreaterThan(50);
    expect(results.flatMap((result) => (result.status === 'ok' ? [] : `${result.name}: ${result.reason}`))).toEqual([]);
  });

  it('tells apart two operations of one document', async () => {
    const server = await startServer();
    const query = 'query A { a: __typename } query B { b: __typename }';
    const ask = (operationName?: string) => send(server, { body: JSON.stringify({ query, operationName }) });
    expect((await ask('A')).data).toEqual({ a: 'Query' });
    expect((await ask('B')).data).toEqual({ b: 'Query' });
    expect((await ask()).errors[0].message).toMatch(/operationName/);
  });

  it('reads a body that comes in chunks', async () => {
    const server = await startServer();
    expect((await send(server, { body: ['{"query":"{ __ty', 'pename }"}'] })).data).toEqual({ __typename: 'Query' });
  });

  it('reports a refusal in userErrors, with no GraphQL error', async () => {
    const server = await startServer();
    const query = 'mutation { spawnSession(input: { agent: "nobody" }) { session { id } userErrors { code field } } }';
    expect(await server.send(query)).toEqual({
      data: { spawnSession: { session: null, userErrors: [{ code: 'NOT_FOUND', field: ['input', 'agent'] }] } },
    });
  });

  it('takes a query but no mutation by GET', async () => {
    const server = await startServer();
    const get = (query: string) => send(server, { path: `/graphql?${new URLSearchParams({ query })}` });
    expect((await get('{ __typename }')).data).toEqual({ __typename: 'Query' });
    expect(await get('mutation { createThread(input: {}) { thread { id } } }')).toMatchObject({ httpStatus: 405 });
    expect((await get('{ threads { nodes { id } } }')).data.threads.nodes).toEqual([]);
  });

  it.each(['', '{"query":', 'null', '[{"query":"{ __typename }"}]'])('answers the body %j with 400', async (body) => {
    const server = await startServer();
    expect(await send(server, { body })).toMatchObject({
      httpStatus: 400,
      errors: [{ extensions: { code: 'BAD_REQUEST' } }],
    });
  });

  it.each([{}, { 'content-length': 100 }])(
    'logs no fault when a client leaves in mid-request, with %j',
    async (length) => {
      const server = await startServer();
      const headers = { ...length, authorization: `Bearer ${server.token}`, 'content-type': 'application/json' };
      const leaving = request(`${server.url}/graphql`, { method: 'POST', headers }).on('error', () => {});
      await new Promise((resolve) => leaving.write('{"query":', resolve));
      await server.request('{ __typename }');
      await new Promise((resolve) => leaving.destroy().on('close', resolve));
      await server.request('{ __typename }');
      expect(server.errors).toEqual([]);
    },
  );

  it('names a variable of the wrong type', async () => {
    const server = await startServer();
    const query = 'query ($from: DateTime) { runs(filter: { createdFrom: $from }) { nodes { id } } }';
    expect((await post(server, query, { from: 'Tuesday' })).errors[0].message).toMatch(/\$from.*Tuesday/);
  });

  it('streams a subscription to a client that accepts anything, and tells one that accepts only JSON', async () => {
    const server = await startServer();
    const threadId = await newThread(server);
    const events = await openEvents(server, EVENTS, { threadId }, '*/*');
    expect((await events.find()).payload.data.threadEvents).toMatchObject({ key: 'first' });
    const refused = await post(server, EVENTS, { threadId }, { accept: 'application/json' });
    expect(refused).toMatchObject({ httpStatus: 406, errors: [{ message: expect.stringContaining('event-stream') }] });
  });
});

describe('the other routes', () => {
  it('report health with no token, under any host name', async () => {
    const { url } = await startServer();
    const headers = { host: 'pod-7.cluster.example' };
    expect(await send({ url }, { path: '/healthz', headers })).toMatchObject({ httpStatus: 200, status: 'alive' });
    expect(await send({ url }, { path: '/readyz', headers })).toMatchObject({ httpStatus: 200, status: 'ready' });
  });

  it('serve the console under a policy that allows no inline script', async () => {
    const { url } = await startServer();
    const page = await send({ url }, { path: '/', headers: { range: 'bytes=9-2' } });
    expect(page.httpStatus).toBe(200);
    expect(page.headers['content-security-policy']).toMatch(/^default-src 'self'.*frame-ancestors 'none'/);
    expect(page.headers['content-security-policy']).not.toContain('unsafe');
    const script = await send({ url }, { path: `/${/assets\/[^"]+\.js/.exec(page.body)![0]}` });
    expect(script.headers).toMatchObject({ 'cache-control': expect.stringContaining('immutable') });
  });

  it.each(['/health', '/assets/gone.js', '/%2e%2e%2findex.js', '/..%2f..%2fpackage.json', '/a%00.js'])(
    'have no %s',
    async (path) => {
      const { url } = await startServer();
      expect((await send({ url }, { path })).httpStatus).toBe(404);
    },
  );
});
