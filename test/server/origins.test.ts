import { describe, expect, it } from 'vitest';
import { startServer } from '../support/server.ts';
import { connect, dial, post, send } from './wire.ts';

const SPAWN = 'mutation { spawnSession(input: { agent: "echo", prompt: "Hi" }) { run { id } } }';
const FRONTEND = 'http://localhost:5173';

describe('a request from a foreign page', () => {
  it.each([
    [{ origin: 'https://other.example' }, 'cors.origins'],
    [{ origin: 'null' }, 'cors.origins'],
    [{ origin: 'http://localhost:5174' }, 'cors.origins'],
    [{ host: 'other.example' }, 'allowedHosts'],
    [{ host: 'localhost.other.example', origin: 'http://localhost.other.example' }, 'allowedHosts'],
    [{ host: 'notours.example' }, 'allowedHosts'],
  ])('is refused with %j, even with a token, and starts no run', async (headers, remedy) => {
    const server = await startServer({ cors: { origins: [FRONTEND] }, allowedHosts: ['.ours.example'] });
    const form = {
      body: new URLSearchParams({ query: SPAWN }).toString(),
      headers: { ...headers, 'content-type': 'application/x-www-form-urlencoded' },
    };
    for (const answer of [await send(server, form), await post(server, SPAWN, {}, headers)]) {
      expect(answer).toMatchObject({ httpStatus: 403, errors: [{ message: expect.stringContaining(remedy) }] });
      expect(answer.headers['access-control-allow-origin']).toBeUndefined();
    }
    await expect(dial(server, headers)).rejects.toThrow('403');
    for (const path of ['/', '/metrics']) expect((await send(server, { path, headers })).httpStatus).toBe(403);
    expect((await post(server, '{ runs { nodes { id } } }')).data.runs.nodes).toEqual([]);
  });
});

describe('a request from our own pages', () => {
  it.each([
    { origin: FRONTEND },
    { host: 'localhost:4000', origin: 'http://localhost:4000' },
    { host: '[::1]:4000' },
    { host: 'API.ours.example', origin: 'https://api.ours.example' },
  ])('passes with %j', async (headers) => {
    const server = await startServer({ cors: { origins: [FRONTEND] }, allowedHosts: ['.ours.example'] });
    expect((await post(server, '{ __typename }', {}, headers)).data).toEqual({ __typename: 'Query' });
    expect(await (await connect(server, headers)).start('1', '{ __typename }')).toMatchObject({ type: 'next' });
  });

  it('gets a preflight with no token, and can read why it was refused', async () => {
    const { url } = await startServer({ cors: { origins: [FRONTEND] } });
    const asked = { origin: FRONTEND, 'access-control-request-headers': 'authorization,content-type' };
    expect(await send({ url }, { method: 'OPTIONS', headers: asked })).toMatchObject({
      httpStatus: 204,
      headers: {
        'access-control-allow-origin': FRONTEND,
        'access-control-allow-headers': 'authorization,content-type',
      },
    });
    expect(await post({ url }, '{ __typename }', {}, { origin: FRONTEND })).toMatchObject({
      httpStatus: 401,
      headers: { 'access-control-allow-origin': FRONTEND },
    });
  });

  it('may come from anywhere with "*", but without cookies and never from null', async () => {
    const server = await startServer({ cors: { origins: ['*'] } });
    const { headers } = await post(server, '{ __typename }', {}, { origin: FRONTEND });
    expect(headers['access-control-allow-origin']).toBe(FRONTEND);
    expect(headers['access-control-allow-credentials']).toBeUndefined();
    expect((await post(server, '{ __typename }', {}, { origin: 'null' })).httpStatus).toBe(403);
  });
});
