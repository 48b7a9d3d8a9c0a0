import type { LanguageModelV3StreamPart, LanguageModelV3Usage } from '@ai-sdk/provider';
import type { Usage } from '../../../domain/cost.ts';
import { toJson } from '../../code/to-json.ts';
import { interruption, providerFailure } from '../failures.ts';
import { type ModelReply, type OutputListener, type RequestedCall, tokenCount } from '../model-client.ts';
import type { Replay, Thought } from './prompt.ts';

type Part<Type> = Extract<LanguageModelV3StreamPart, { type: Type }>;

/** No real call uses no tokens at all: zeros are the SDK's way to say that nothing was reported. */
const readUsage = ({ inputTokens, outputTokens }: LanguageModelV3Usage): Usage | null =>
  inputTokens.total || outputTokens.total
    ? {
        inputTokens: tokenCount(inputTokens.total),
        outputTokens: tokenCount(outputTokens.total),
        cacheReadTokens: tokenCount(inputTokens.cacheRead),
        cacheWriteTokens: tokenCount(inputTokens.cacheWrite),
        reasoningTokens: tokenCount(outputTokens.reasoning),
      }
    : null;

function finishOf({ unified, raw }: Part<'finish'>['finishReason']): ModelReply['finish'] {
  // The SDK makes up this ending for a stream that just stopped.
  if (unified === 'other' && raw === undefined) throw interruption();
  // Some servers call a normal ending `eos`, which the SDK does not know.
  if (unified === 'error' || (unified === 'other' && !raw?.startsWith('eos'))) return { gaveUp: raw ?? unified };
  return unified === 'length' || unified === 'content-filter' ? unified : 'stop';
}

function toRequestedCall(call: Part<'tool-call'>, thoughts: readonly Thought[]): RequestedCall {
  const replay: Replay = { thoughts, providerOptions: call.providerMetadata };
  return { id: call.toolCallId, name: call.toolName, input: call.input, replay: toJson(replay) };
}

export async function readReply(
  parts: AsyncIterable<LanguageModelV3StreamPart>,
  onOutput: OutputListener,
  onActivity: () => void,
): Promise<ModelReply> {
  const thoughts = new Map<string, Thought>();
  const calls: Part<'tool-call'>[] = [];
  let modelName: string | undefined;
  let ending: Part<'finish'> | undefined;

  function think(part: Part<'reasoning-start' | 'reasoning-delta' | 'reasoning-end'>): void {
    const known = thoughts.get(part.id);
    const added = part.type === 'reasoning-delta' ? part.delta : '';
    const providerOptions = part.providerMetadata ?? known?.providerOptions;
    thoughts.set(part.id, { text: (known?.text ?? '') + added, providerOptions });
    if (added) onOutput('reasoning', added);
  }

  for await (const part of parts) {
    onActivity();
    switch (part.type) {
      case 'text-delta':
        if (part.delta) onOutput('text', part.delta);
        break;
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        think(part);
        break;
      case 'tool-input-delta':
        onOutput('tool-input', part.delta);
        break;
      case 'tool-call':
        onOutput('tool-input', part.toolName);
        if (!part.providerExecuted) calls.push(part);
        break;
      case 'response-metadata':
        modelName = part.modelId ?? modelName;
        break;
      case 'finish':
        ending = part;
        break;
      case 'error':
        throw providerFailure(part.error);
    }
  }

  if (!ending) throw interruption();
  const signed = [...thoughts.values()].filter((thought) => thought.providerOptions);
  return {
    finish: finishOf(ending.finishReason),
    calls: calls.map((call, index) => toRequestedCall(call, index === 0 ? signed : [])),
    usage: readUsage(ending.usage),
    modelName,
  };
}
