import type { Config } from '../config/schema.ts';
import { DEFAULT_TENANT } from '../domain/agent.ts';
import { notFound, Refusal } from '../domain/errors.ts';
import { newId } from '../domain/ids.ts';
import { isJsonObject, type Json, type JsonObject } from '../domain/json.ts';
import { checkName } from '../domain/names.ts';
import { SCOPES, type Scope, seesThread, type Viewer } from '../domain/viewer.ts';
import type { Page } from '../store/read/pages.ts';
import type { Store } from '../store/store.ts';
import { hashOf, newSecret, type Token } from '../store/tokens.ts';
import { needScope } from './request/access.ts';
import { invalid, toJsonWithin } from './request/inputs.ts';
import { type PageArgs, toPageRequest } from './request/paging.ts';

/** Frozen, because every host shares it, and plugins see it. */
export const SERVER_ADMIN: Viewer = Object.freeze({ tenant: DEFAULT_TENANT, scope: 'ADMIN', isServerAdmin: true });

const MAX_LIFETIME_SECONDS = 2 ** 31 - 1;

export interface TokenRequest {
  readonly scope: Scope;
  readonly tenant?: string | null | undefined;
  readonly ownerId?: string | null | undefined;
  readonly threadId?: string | null | undefined;
  readonly expiresInSeconds?: number | null | undefined;
  readonly name?: string | null | undefined;
  readonly claims?: unknown;
}

const NOT_CLAIMS = 'The claims must be an object, such as {"plan": "pro"}.';

/** Also for a viewer from the user's own code, where a missing owner would otherwise open up the whole tenant. */
export function checkViewer<Checked extends Viewer>(viewer: Checked): Checked {
  if (!SCOPES.includes(viewer.scope)) throw invalid('scope', `The scope must be one of ${SCOPES.join(', ')}.`);
  for (const field of ['tenant', 'ownerId', 'threadId'] as const) {
    const value = field === 'tenant' ? viewer.tenant : (viewer[field] ?? 'none');
    if (typeof value !== 'string') throw invalid(field, `The ${field} must be a string.`);
    checkName(value, field);
  }
  if (viewer.scope === 'CHAT' && viewer.ownerId == null && viewer.threadId == null) {
    throw invalid('ownerId', 'A CHAT token needs an owner or a thread.');
  }
  if (viewer.claims == null) return viewer;
  // Runs store them, so they are copied as JSON would carry them.
  const claims: Json = JSON.parse(JSON.stringify(viewer.claims) ?? 'null');
  if (!isJsonObject(claims)) throw invalid('claims', NOT_CLAIMS);
  return { ...viewer, claims };
}

/** A confined token stands for one end user, who must not choose what agents believe about them. */
function claimsOfNewToken({ limits }: Config, viewer: Viewer, given: unknown): JsonObject | undefined {
  if (viewer.ownerId != null || viewer.threadId != null) {
    if (given == null) return viewer.claims ?? undefined;
    const message = 'A token that is confined to an owner or a thread passes its own claims on, and can set none.';
    throw new Refusal('FORBIDDEN', message, 'claims');
  }
  if (given == null) return undefined;
  const claims = toJsonWithin(limits, 'metadataBytes', given, 'claims');
  if (!isJsonObject(claims)) throw invalid('claims', NOT_CLAIMS);
  return claims;
}

/** The field in which a token has more rights than the viewer. */
function widerField(viewer: Viewer, token: Viewer): keyof TokenRequest | undefined {
  if (token.tenant !== viewer.tenant && !viewer.isServerAdmin) return 'tenant';
  if (SCOPES.indexOf(token.scope) > SCOPES.indexOf(viewer.scope)) return 'scope';
  return (['ownerId', 'threadId'] as const).find((field) => viewer[field] != null && token[field] !== viewer[field]);
}

function checkNoWider(viewer: Viewer, token: Viewer): void {
  const field = widerField(viewer, token);
  if (field) throw new Refusal('FORBIDDEN', `The new token's ${field} would make it wider than the caller's.`, field);
  if (viewer.scope !== 'ADMIN' && (token.expiresAt ?? Infinity) > (viewer.expiresAt ?? Infinity)) {
    throw new Refusal('FORBIDDEN', "The new token would outlive the caller's.", 'expiresInSeconds');
  }
}

function expiryOf(seconds: number | null | undefined, now: number): number | null {
  if (seconds == null) return null;
  if (Number.isInteger(seconds) && seconds > 0 && seconds <= MAX_LIFETIME_SECONDS) return now + seconds * 1000;
  throw invalid(
    'expiresInSeconds',
    `The lifetime must be a whole number of seconds from 1 to ${MAX_LIFETIME_SECONDS}.`,
  );
}

export type TokenService = ReturnType<typeof createTokenService>;

export function createTokenService(
  { tokens, lookups, erasures }: Pick<Store, 'tokens' | 'lookups'> & Partial<Pick<Store, 'erasures'>>,
  config: Config,
) {
  return {
    /** The secret, `token`, is returned this once. */
    async create(viewer: Viewer, request: TokenRequest): Promise<{ tokenId: string; token: string }> {
      needScope(viewer, ['WRITE', 'ADMIN'], 'Creating a token');
      checkName(request.name, 'name');
      const secret = newSecret();
      const createdAt = Date.now();
      const token = checkViewer<Token>({
        id: newId('token'),
        tenant: request.tenant ?? viewer.tenant,
        hash: hashOf(secret),
        scope: request.scope,
        ownerId: request.ownerId ?? null,
        threadId: request.threadId ?? null,
        name: request.name ?? null,
        claims: claimsOfNewToken(config, viewer, request.claims),
        createdAt,
        expiresAt: expiryOf(request.expiresInSeconds, createdAt),
        revokedAt: null,
      });
      checkNoWider(viewer, token);
      if (token.threadId !== null) {
        const thread = await lookups.one('thread', token.tenant, token.threadId);
        if (!thread || !seesThread(token, thread)) throw notFound('thread', 'threadId');
      }
      erasures?.checkWritable(token.tenant, token.ownerId);
      await tokens.insert(token);
      return { tokenId: token.id, token: secret };
    },

    /** Revoking twice is no error. */
    async revoke(viewer: Viewer, tokenId: string): Promise<string> {
      needScope(viewer, ['WRITE', 'ADMIN'], 'Revoking a token');
      const token = await tokens.findById(tokenId);
      if (!token || widerField(viewer, token)) throw notFound('token', 'tokenId');
      await tokens.revoke(token, Date.now());
      return token.id;
    },

    /** Newest first, with the expired and the revoked. */
    async list(viewer: Viewer, args: PageArgs & { readonly tenant?: string | null } = {}): Promise<Page<Token>> {
      needScope(viewer, ['ADMIN'], 'Listing tokens');
      const reach = { ...viewer, tenant: args.tenant ?? viewer.tenant };
      if (widerField(viewer, reach))
        throw new Refusal('FORBIDDEN', "Only the server's admin token lists other tenants.");
      return tokens.list(reach, toPageRequest(config.limits, args));
    },
  };
}
