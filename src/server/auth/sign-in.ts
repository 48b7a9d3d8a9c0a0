import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { LRUCache } from 'lru-cache';
import type { Environment } from '../../config/load/resolve.ts';
import type { Config } from '../../config/schema.ts';
import { SetupError } from '../../domain/errors.ts';
import { weightOf } from '../../domain/json.ts';
import type { Log } from '../../domain/log.ts';
import type { Viewer } from '../../domain/viewer.ts';
import { checkViewer, SERVER_ADMIN } from '../../services/tokens.ts';
import { hashOf, type TokenStore } from '../../store/tokens.ts';
import { BadToken, expiredToken, revokedToken } from '../errors.ts';
import { createSignInThrottle } from './sign-in-throttle.ts';

/**
 * Your own way from a request to who is calling. For a WebSocket, `request` is the upgrade and `token` comes from
 * `connectionParams`. Return null to leave the request to Threadhost's own tokens.
 */
export type Authenticate = (
  request: IncomingMessage,
  token: string | undefined,
) => Viewer | null | undefined | Promise<Viewer | null | undefined>;

export interface SignInOptions {
  readonly config: Config;
  readonly log: Log;
  readonly tokens: TokenStore;
  readonly adminToken: string;
  readonly jwtSecret: string | undefined;
  readonly authenticate: Authenticate | undefined;
}

/** Also how long a token that another process revoked can still be used here. */
const REMEMBER_MS = 1_000;
const MIN_SECRET_BYTES = 32;

export const bearerOf = (header: unknown): string | undefined =>
  typeof header === 'string' ? /^bearer +(\S+) *$/i.exec(header)?.[1] : undefined;

export const hasExpired = ({ expiresAt }: Viewer): boolean => expiresAt != null && expiresAt <= Date.now();

export function jwtSecretOf({ jwt }: Config, env: Environment): string | undefined {
  if (!jwt?.secretEnv) return undefined;
  const secret = env[jwt.secretEnv] ?? '';
  if (Buffer.byteLength(secret) >= MIN_SECRET_BYTES) return secret;
  throw new SetupError(`jwt.secretEnv: set ${jwt.secretEnv} to a secret of at least ${MIN_SECRET_BYTES} bytes.`);
}

/** Finds out who is calling. Rejects with a BadToken, or with a limit when an address sends many. */
export function createSignIn({ config, log, tokens, adminToken, jwtSecret, authenticate }: SignInOptions) {
  const adminHash = Buffer.from(hashOf(adminToken));
  const recent = new LRUCache<string, Viewer>({
    max: 5_000,
    maxSize: 16 << 20,
    sizeCalculation: (viewer) => weightOf(viewer),
    ttl: REMEMBER_MS,
    ttlResolution: 0,
  });
  const throttle = createSignInThrottle(config.limits);
  let verifyJwt: Promise<(token: string) => Promise<Viewer>> | undefined;
  let revocations = 0;
  tokens.onRevoked(() => {
    revocations++;
    recent.clear();
  });

  async function lookUp(secret: string, hash: string): Promise<Viewer> {
    const { jwt } = config;
    if (jwt && secret.includes('.')) {
      verifyJwt ??= import('./jwt.ts').then(({ createJwtVerifier }) => createJwtVerifier(jwt, jwtSecret, log));
      return (await verifyJwt)(secret);
    }
    const token = await tokens.findByHash(hash);
    if (!token) throw new BadToken('The token is not valid.');
    if (token.revokedAt !== null) throw revokedToken();
    const { id: tokenId, tenant, scope, ownerId, threadId, expiresAt, claims } = token;
    return { tokenId, tenant, scope, ownerId, threadId, expiresAt, claims };
  }

  async function viewerOf(request: IncomingMessage, secret: string | undefined): Promise<Viewer> {
    if (!secret)
      throw new BadToken('A token is needed: "Authorization: Bearer <token>", or { token } in connectionParams.');
    const hash = hashOf(secret);
    if (timingSafeEqual(Buffer.from(hash), adminHash)) return SERVER_ADMIN;
    const known = recent.get(hash);
    if (known) return known;
    const revocationsBefore = revocations;
    // Later requests share it, so a plugin must not change it.
    const viewer = Object.freeze(await throttle.pace(request, () => lookUp(secret, hash)));
    if (revocations === revocationsBefore) recent.set(hash, viewer);
    return viewer;
  }

  return async (request: IncomingMessage, secret: string | undefined): Promise<Viewer> => {
    const own = authenticate && (await authenticate(request, secret));
    const viewer = own
      ? checkViewer(own)
      : await viewerOf(request, secret).catch((error) => throttle.refuse(request, error));
    if (hasExpired(viewer)) throw expiredToken();
    return viewer;
  };
}
