import type { Config } from '../config/schema.ts';
import { messageOf, Refusal, type RunError, RunFailure } from '../domain/errors.ts';
import { shorten } from '../domain/sizes.ts';

const MAX_MESSAGE_LENGTH = 4000;
const REDACTED = '[redacted]';
const MIN_SECRET_LENGTH = 6;
const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?|AUTH|AUTHORIZATION|COOKIE|DATABASE_URL)(?![a-z])/i;
const SECRET_SHAPES = [
  /\bBearer\s+[\w.~+/=-]{16,}/g,
  /\b(?:sk-[\w*-]{16,}|AIza[\w-]{30,}|th_[\w-]{43})/g,
  /\beyJ[\w-]+\.[\w-]+\.[\w-]+/g,
  /(?<=:\/\/[^\s/:@]{1,200}:)[^\s/@]{1,200}(?=@)/g,
];

type Variables = Readonly<Record<string, string | undefined>>;

/** A provider, an agent or an MCP server. */
interface Holder {
  readonly apiKey?: string | undefined;
  readonly apiKeyEnv?: string | undefined;
  readonly headers?: Variables | undefined;
  readonly env?: Variables | undefined;
}

const namedAsSecret = (variables: Variables = {}) =>
  Object.keys(variables).flatMap((name) => (SECRET_NAME.test(name) ? variables[name] : []));

const secretsHeldBy = ({ apiKey, apiKeyEnv, headers, env }: Holder) => [
  apiKey,
  apiKeyEnv && process.env[apiKeyEnv],
  ...namedAsSecret(env),
  // A server may echo a header's value without its scheme.
  ...namedAsSecret(headers).map((value) => value?.replace(/^(Bearer|Basic|Token) /i, '')),
];

function secretsOf({ token, databaseUrl, jwt, providers, agents }: Config): string[] {
  const mcpServers = [...agents.values()].flatMap((agent) =>
    'mcpServers' in agent ? Object.values(agent.mcpServers) : [],
  );
  const holders = [...Object.values(providers), ...agents.values(), ...mcpServers] as Holder[];
  return [
    token,
    databaseUrl,
    jwt?.secretEnv && process.env[jwt.secretEnv],
    ...namedAsSecret(process.env),
    ...holders.flatMap(secretsHeldBy),
  ]
    .map((secret) => secret?.trim() ?? '')
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH);
}

/** Callers read a run's error, so it must hold no key or token. */
export function withoutSecrets(config: Config, { code, message }: RunError): RunError {
  const longestFirst = secretsOf(config).sort((a, b) => b.length - a.length);
  const known = longestFirst.reduce((text, secret) => text.replaceAll(secret, REDACTED), message);
  // Cut twice: first to bound the search, and last so that no half of a key is left.
  const start = known.slice(0, 2 * MAX_MESSAGE_LENGTH);
  const clean = SECRET_SHAPES.reduce((text, shape) => text.replace(shape, REDACTED), start);
  return { code, message: shorten(clean, MAX_MESSAGE_LENGTH) };
}

export function toRunError(config: Config, error: unknown): RunError {
  const isBudget = error instanceof Refusal && error.code === 'BUDGET_EXCEEDED';
  const code = error instanceof RunFailure ? error.code : isBudget ? 'BUDGET_EXCEEDED' : 'AGENT';
  return withoutSecrets(config, { code, message: messageOf(error) });
}
