import { apiKeyOf } from '../config/providers.ts';
import type { Config } from '../config/schema.ts';
import { messageOf, Refusal, type RunError, RunFailure } from '../domain/errors.ts';
import { shorten } from '../domain/sizes.ts';

const MAX_MESSAGE_LENGTH = 4000;
const MIN_SECRET_LENGTH = 6;
const SECRET_NAME = /KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|DATABASE_URL/i;
const SECRET_SHAPE = /\b(?:Bearer\s+[\w.~+/=-]{16,}|sk-[\w*-]{16,}|AIza[\w-]{30,})|(?<=:\/\/[^\s/:@]{1,200}:)[^\s/@]{1,200}(?=@)/g;

function secretsOf(config: Config): string[] {
  const variables = [process.env, ...[...config.agents.values()].map((agent) => ('env' in agent ? agent.env : {}))];
  return [
    config.token,
    config.databaseUrl,
    ...Object.values(config.providers).map((provider) => apiKeyOf(provider, process.env)),
    ...variables.flatMap((env) => Object.keys(env).flatMap((name) => (SECRET_NAME.test(name) ? env[name] : []))),
  ].filter((secret): secret is string => secret !== undefined && secret.length >= MIN_SECRET_LENGTH);
}

/** Callers read a run's error, so it must hold no key or token. */
export function withoutSecrets(config: Config, { code, message }: RunError): RunError {
  const longestFirst = secretsOf(config).sort((a, b) => b.length - a.length);
  const known = longestFirst.reduce((text, secret) => text.replaceAll(secret, '[redacted]'), message);
  return { code, message: shorten(known, MAX_MESSAGE_LENGTH).replace(SECRET_SHAPE, '[redacted]') };
}

export function toRunError(config: Config, error: unknown): RunError {
  const isBudget = error instanceof Refusal && error.code === 'BUDGET_EXCEEDED';
  const code = error instanceof RunFailure ? error.code : isBudget ? 'BUDGET_EXCEEDED' : 'AGENT';
  return withoutSecrets(config, { code, message: messageOf(error) });
}
