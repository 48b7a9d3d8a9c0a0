import Agent from 'undici/lib/dispatcher/agent.js';
import type { Provider } from '../../../config/providers.ts';
import { messageOf } from '../../../domain/errors.ts';
import type { ModelClient } from '../model-client.ts';
import { ReplyReader } from './reply-reader.ts';
import { alternating, requestBody } from './request-body.ts';
import { ResponseHandler } from './response-handler.ts';

/**
 * The chat templates of Gemma and Mistral refuse two user messages in a row, which a failed turn or a task's outcome
 * leaves in a thread for good.
 */
const ROLES_MUST_ALTERNATE = /^HTTP .*roles must\s+alternate/is;

/** Calls an OpenAI-compatible server directly: the AI SDK costs twice the CPU and rejects such servers' odd frames. */
export function createChatClient(
  provider: Extract<Provider, { type: 'openai-compatible' }>,
  apiKey: string | undefined,
  maxFrameLength: number,
): ModelClient {
  const { origin, pathname, search } = new URL(provider.baseUrl);
  const path = `${pathname.replace(/\/$/, '')}/chat/completions${search}`;
  const headers = Object.fromEntries([
    ['content-type', 'application/json'],
    ['accept', 'text/event-stream'],
    ...(apiKey ? [['authorization', `Bearer ${apiKey}`]] : []),
    ...Object.entries(provider.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]),
  ]);
  const idleMs = Math.ceil(provider.idleTimeoutSeconds * 1000);
  const agent = new Agent({ headersTimeout: idleMs, bodyTimeout: idleMs });

  const send: ModelClient['call'] = (modelId, request, onOutput) =>
    new Promise((resolve, reject) => {
      const body = requestBody(modelId, request);
      const exchange = { reader: new ReplyReader(onOutput), signal: request.signal, maxFrameLength, resolve, reject };
      agent.dispatch({ origin, path, method: 'POST', headers, body }, new ResponseHandler(exchange));
    });

  return {
    call: (modelId, request, onOutput) =>
      send(modelId, request, onOutput).catch((error) => {
        if (request.signal.aborted || !ROLES_MUST_ALTERNATE.test(messageOf(error))) throw error;
        return send(modelId, { ...request, entries: alternating(request.entries) }, onOutput);
      }),
    close: () => agent.destroy(),
  };
}
