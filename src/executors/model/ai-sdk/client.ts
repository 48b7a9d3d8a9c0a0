import { APICallError, type LanguageModelV3, type LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { LRUCache } from 'lru-cache';
import { splitModelId } from '../../../config/providers.ts';
import { messageOf, RunFailure } from '../../../domain/errors.ts';
import { ModelFailure, parseBody, providerFailure, silence, transportFailure } from '../failures.ts';
import type { ModelClient, ModelRequest } from '../model-client.ts';
import { type Dialect, loadDialect, type SdkProvider } from './dialects.ts';
import { promptOf } from './prompt.ts';
import { readReply } from './read-reply.ts';

function callOptions(dialect: Dialect, modelId: string, request: ModelRequest): LanguageModelV3CallOptions {
  const { providerName, modelName } = splitModelId(modelId);
  const tools = request.tools.map((tool) => ({ type: 'function' as const, ...tool, strict: dialect.strictTools }));
  return {
    prompt: promptOf(modelId, request),
    tools: tools.length > 0 ? tools : undefined,
    responseFormat: request.outputSchema && { type: 'json', name: 'answer', schema: request.outputSchema },
    temperature: request.temperature,
    // A keep-alive becomes no part of its own, but it shows that the provider is still there.
    includeRawChunks: true,
    ...dialect.settings(modelName, request, request.providerOptions[providerName]),
  };
}

function failureOf(error: unknown, hasResponse: boolean): RunFailure {
  if (error instanceof RunFailure) return error;
  if (!APICallError.isInstance(error)) {
    return hasResponse ? transportFailure(error, true) : new ModelFailure('PROVIDER', messageOf(error));
  }
  const { statusCode = 0, responseBody, responseHeaders, message } = error;
  if (statusCode < 300) return transportFailure(error, statusCode > 0);
  const body = responseBody ? parseBody(responseBody) : message;
  // For an error at the start of a 200 stream the SDK makes up a status, mostly 500.
  if (responseHeaders?.['content-type']?.includes('event-stream')) {
    return providerFailure(body, undefined, responseHeaders['retry-after']);
  }
  return providerFailure(body, statusCode, responseHeaders?.['retry-after']);
}

/** One adapter for every provider that the AI SDK has. */
export async function createSdkClient(provider: SdkProvider, apiKey: string | undefined): Promise<ModelClient> {
  const dialect = await loadDialect(provider, apiKey);
  const idleSeconds = provider.idleTimeoutSeconds;
  // A model builds and compiles its schemas as it is made, which costs as much as a short answer.
  const models = new LRUCache<string, LanguageModelV3>({ max: 100, memoMethod: (name) => dialect.model(name) });

  return {
    async call(modelId, request, onOutput) {
      const connection = new AbortController();
      const hangUp = (): void => connection.abort(request.signal.reason);
      const idle = setTimeout(() => connection.abort(silence(idleSeconds)), idleSeconds * 1000);
      request.signal.addEventListener('abort', hangUp);
      let hasResponse = false;
      try {
        const model = models.memo(splitModelId(modelId).modelName);
        if (model?.specificationVersion !== 'v3') {
          throw new RunFailure('EXECUTOR_UNAVAILABLE', `${modelId}: Expected a language model of AI SDK 6.`);
        }
        const { stream } = await model.doStream({
          ...callOptions(dialect, modelId, request),
          abortSignal: connection.signal,
        });
        hasResponse = true;
        return await readReply(stream, onOutput, () => idle.refresh());
      } catch (error) {
        const failure = connection.signal.aborted ? connection.signal.reason : failureOf(error, hasResponse);
        hangUp();
        throw failure;
      } finally {
        clearTimeout(idle);
        request.signal.removeEventListener('abort', hangUp);
      }
    },
  };
}
