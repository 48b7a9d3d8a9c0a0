import { splitModelId } from '../../../config/providers.ts';
import { isJsonObject, type JsonObject } from '../../../domain/json.ts';
import type { AnsweredCall, Entry, ModelRequest } from '../model-client.ts';

function replayOf(call: AnsweredCall, modelId: string): JsonObject {
  const replay = call.replayFor(modelId);
  return isJsonObject(replay) ? replay : {};
}

function messagesOf({ role, text, calls }: Entry, modelId: string): object | object[] {
  if (!calls[0]) return { role, content: text };
  const toolCalls = calls.map((call) => ({
    id: call.id,
    type: 'function',
    function: { name: call.name, arguments: JSON.stringify(call.input) },
    extra_content: replayOf(call, modelId).extraContent,
  }));
  const { reasoning, reasoningDetails } = replayOf(calls[0], modelId);
  const thoughts = { reasoning_content: reasoning, reasoning_details: reasoningDetails };
  return [
    { role, content: text || null, ...thoughts, tool_calls: toolCalls },
    ...calls.map((call) => ({ role: 'tool', tool_call_id: call.id, content: call.result })),
  ];
}

/** Joins neighbouring messages of one role. */
export function alternating(entries: readonly Entry[]): Entry[] {
  const joined: Entry[] = [];
  for (const entry of entries) {
    const last = joined.at(-1);
    if (last?.role !== entry.role || last.calls.length > 0) joined.push(entry);
    else joined[joined.length - 1] = { ...entry, text: `${last.text}\n\n${entry.text}` };
  }
  return joined;
}

export function requestBody(modelId: string, request: ModelRequest): string {
  const { providerName, modelName } = splitModelId(modelId);
  const { system, outputSchema } = request;
  const messages = request.entries.flatMap((entry) => messagesOf(entry, modelId));
  const tools = request.tools.map(({ name, description, inputSchema }) => ({
    type: 'function',
    function: { name, description, parameters: inputSchema },
  }));
  return JSON.stringify({
    stream_options: { include_usage: true },
    max_tokens: request.maxTokens,
    temperature: request.temperature,
    reasoning_effort: request.reasoning,
    tools: tools.length > 0 ? tools : undefined,
    response_format: outputSchema && { type: 'json_schema', json_schema: { name: 'answer', schema: outputSchema } },
    ...request.providerOptions[providerName],
    model: modelName,
    stream: true,
    messages: system ? [{ role: 'system', content: system }, ...messages] : messages,
  });
}
