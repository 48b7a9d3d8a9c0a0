import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { ownServer } from '../support/own-server.ts';
import { startServer } from '../support/server.ts';
import { connect, dial, post } from './wire.ts';

const VIEWER = '{ viewer { tenant scope ownerId } }';
const SECRET = 'a made-up secret of more than 32 bytes';
const RULES = { issuer: 'https://login.example/', audience: 'threadhost' };

const claims = (changes = {}) => ({
  iss: RULES.issuer,
  aud: RULES.audience,
  sub: 'user-7',
  org: 'acme',
  exp: Math.floor(Date.now() / 1000) + 600,
  ...changes,
});

const sign = (changes = {}, secret = SECRET) =>
  new SignJWT(claims(changes)).setProtectedHeader({ alg: 'HS256' }).sign(Buffer.from(secret));

const startWithSecret = (secret = SECRET) =>
  startServer({ jwt: { ...RULES, secretEnv: 'LOGIN_SECRET', tenantClaim: 'org' } }, { env: { LOGIN_SECRET: secret } });

async function publish(answer: () => object | undefined): Promise<string> {
  const { url } = await ownServer((_, response) =>
    response.writeHead(answer() ? 200 : 500).end(JSON.stringify(answer())),
  );
  return `${url}/keys`;
}

describe('a JWT', () => {
  it('is a CHAT token of its subject, in the tenant that its claim names', async () => {
    const { url } = await startWithSecret();
    const { data } = await post({ url, token: await sign({ scope: 'ADMIN' }) }, VIEWER);
    expect(data.viewer).toEqual({ tenant: 'acme', scope: 'CHAT', ownerId: 'user-7' });
  });

  it('is refused, with the cause, when anything about it is wrong', async () => {
    const { url } = await startWithSecret();
    for (const [token, cause] of [
      [await sign({ iss: 'https://other.example/' }), '"iss"'],
      [await sign({ aud: 'other' }), '"aud"'],
      [await sign({ exp: undefined }), '"exp"'],
      [await sign({ exp: 1 }), 'expired'],
      [await sign({ sub: '' }), '"sub"'],
      [await sign({ org: undefined }), '"org"'],
      [await sign({ org: ['acme'] }), '"org"'],
      [await sign({}, `${SECRET}!`), 'signature'],
      [new UnsecuredJWT(claims()).encode(), 'signature'],
    ]) {
      const answer = await post({ url, token }, VIEWER);
      expect(answer).toMatchObject({ httpStatus: 401, errors: [{ message: expect.stringContaining(cause!) }] });
    }
  });

  it("reaches its subject's threads and no others", async () => {
    const server = await startWithSecret();
    const [user, other] = [server.as(await sign()), server.as(await sign({ sub: 'user-8' }))];
    const { run } = await user.spawnSession({ agent: 'echo', prompt: 'Mine', wait: true });
    expect(await server.as(await sign({ jti: 'a later login' })).thread(run.threadId)).toMatchObject({
      ownerId: 'user-7',
    });
    expect(await other.thread(run.threadId)).toBeNull();
    expect(await server.thread(run.threadId)).toBeNull();
  });

  it('loses its socket when it expires', async () => {
    const { url } = await startWithSecret();
    const socket = await connect({ url, token: await sign() });
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 601_000 });
    onTestFinished(() => void vi.useRealTimers());
    expect((await socket.closed).code).toBe(4403);
  });

  it('needs a secret that is long enough', async () => {
    await expect(startWithSecret('short')).rejects.toThrow(/jwt\.secretEnv: set LOGIN_SECRET/);
  });

  it("is checked against the provider's published keys, once they can be fetched", async () => {
    const [ours, other] = [await generateKeyPair('ES256'), await generateKeyPair('ES256')];
    const keys = [{ ...(await exportJWK(ours.publicKey)), kid: 'one' }];
    let isUp = false;
    const { url } = await startServer({
      jwt: { ...RULES, jwksUrl: await publish(() => (isUp ? { keys } : undefined)) },
    });
    const signedBy = (key: CryptoKey) =>
      new SignJWT(claims()).setProtectedHeader({ alg: 'ES256', kid: 'one' }).sign(key);
    const token = await signedBy(ours.privateKey);

    expect((await post({ url, token }, VIEWER)).httpStatus).toBe(503);
    expect((await (await dial({ url, token })).closed).code).toBe(1013);
    isUp = true;
    expect((await post({ url, token }, VIEWER)).data.viewer).toMatchObject({ tenant: 'default', ownerId: 'user-7' });
    expect((await post({ url, token: await signedBy(other.privateKey) }, VIEWER)).httpStatus).toBe(401);
    expect((await post({ url, token: await sign() }, VIEWER)).httpStatus).toBe(401);
  });
});
