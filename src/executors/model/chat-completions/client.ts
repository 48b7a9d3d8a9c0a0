import Agent from 'undici/lib/dispatcher/agent.js';
import type { Provider } from '../../../config/providers.ts';
import type { ModelClient } from '../model-client.ts';
import { ReplyReader } from './reply-reader.ts';
import { requestBody } from './request-body.ts';
import { ResponseHandler } from './response-handler.ts';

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

  return {
    call: (modelId, request, onOutput) =>
      new Promise((resolve, reject) => {
        const body = requestBody(modelId, request);
        const exchange = { reader: new ReplyReader(onOutput), signal: request.signal, maxFrameLength, resolve, reject };
        agent.dispatch({ origin, path, method: 'POST', headers, body }, new ResponseHandler(exchange));
      }),
    close: () => agent.destroy(),
  };
}
