import { apiKeyOf, keyVariablesOf, type Provider, splitModelId } from '../../config/providers.ts';
import type { Config } from '../../config/schema.ts';
import { RunFailure } from '../../domain/errors.ts';
import { ModelFailure } from './failures.ts';
import type { ModelClient } from './model-client.ts';

const MAX_MESSAGE_LENGTH = 2000;
const MIN_SECRET_LENGTH = 8;

interface Connection {
  readonly client: ModelClient;
  readonly secrets: readonly string[];
}

async function connect(provider: Provider, { limits }: Config): Promise<Connection> {
  const apiKey = apiKeyOf(provider, process.env);
  const variables = keyVariablesOf(provider);
  // A local server often needs no key, so it is left to say so itself.
  if (!apiKey && variables.length > 0 && provider.type !== 'openai-compatible') {
    throw new ModelFailure('AUTHENTICATION', `There is no key. Set ${variables.join(' or ')}.`);
  }
  const client =
    provider.type === 'openai-compatible'
      ? (await import('./chat-completions/client.ts')).createChatClient(provider, apiKey, limits.answerBytes)
      : await (await import('./ai-sdk/client.ts')).createSdkClient(provider, apiKey);
  const headers = provider.type === 'ai-sdk' ? [] : Object.values(provider.headers ?? {});
  return { client, secrets: [apiKey ?? '', ...headers].filter((secret) => secret.length >= MIN_SECRET_LENGTH) };
}

/** Some providers quote the key that they turned down. */
function presentable(failure: ModelFailure, modelId: string, secrets: readonly string[]): ModelFailure {
  const message = secrets.reduce((text, secret) => text.replaceAll(secret, '[redacted]'), failure.message);
  const shortened = message.slice(0, MAX_MESSAGE_LENGTH).toWellFormed();
  return new ModelFailure(failure.code, `${modelId}: ${shortened}`, failure.isTransient, failure.retryAfterMs);
}

/** One client for all providers. Each is loaded when a run first needs it. */
export function createProviders(config: Config): Required<ModelClient> {
  const connections = new Map<string, Promise<Connection>>();

  function connectionTo(name: string): Promise<Connection> {
    const known = connections.get(name);
    if (known) return known;
    const provider = Object.hasOwn(config.providers, name) && config.providers[name];
    if (!provider) throw new RunFailure('EXECUTOR_UNAVAILABLE', `There is no provider "${name}" in the configuration.`);
    const connection = connect(provider, config);
    connections.set(name, connection);
    connection.catch(() => connections.delete(name));
    return connection;
  }

  return {
    async call(modelId, request, onOutput) {
      let connection: Connection | undefined;
      try {
        connection = await connectionTo(splitModelId(modelId).providerName);
        request.signal.throwIfAborted();
        return await connection.client.call(modelId, request, onOutput);
      } catch (error) {
        throw error instanceof ModelFailure ? presentable(error, modelId, connection?.secrets ?? []) : error;
      }
    },

    async close() {
      await Promise.allSettled(
        [...connections.values()].map(async (connection) => (await connection).client.close?.()),
      );
    },
  };
}
