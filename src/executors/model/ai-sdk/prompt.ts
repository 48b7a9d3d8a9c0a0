import type { LanguageModelV3Message, SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { AnsweredCall, Entry, ModelRequest } from '../model-client.ts';

export interface Thought {
  text: string;
  providerOptions?: SharedV3ProviderOptions;
}

/** Providers sign the reasoning that led to a tool call, and want it back with the call's result. */
export interface Replay {
  readonly thoughts?: readonly Thought[];
  readonly providerOptions?: SharedV3ProviderOptions | undefined;
}

/** A call may come from another provider, whose ids and names this one would refuse. */
const plain = (name: string): string => name.replace(/[^\w-]/g, '_');

function messagesOf({ role, text, calls }: Entry, modelId: string): LanguageModelV3Message[] {
  if (calls.length === 0) return [{ role, content: [{ type: 'text', text: text.trim() ? text : '(empty)' }] }];
  const replayOf = (call: AnsweredCall) => (call.replayFor(modelId) ?? {}) as Replay;
  const named = (call: AnsweredCall) => ({ toolCallId: plain(call.id), toolName: plain(call.name) });
  const thoughts = calls.flatMap((call) => replayOf(call).thoughts ?? []);
  return [
    {
      role: 'assistant',
      content: [
        ...thoughts.map((thought) => ({ type: 'reasoning' as const, ...thought })),
        ...(text.trim() ? [{ type: 'text' as const, text }] : []),
        ...calls.map((call) => ({
          type: 'tool-call' as const,
          ...named(call),
          input: call.input,
          providerOptions: replayOf(call).providerOptions,
        })),
      ],
    },
    {
      role: 'tool',
      content: calls.map((call) => ({
        type: 'tool-result',
        ...named(call),
        output: { type: call.isError ? 'error-text' : 'text', value: call.result },
      })),
    },
  ];
}

/** Anthropic refuses a blank message. One in the history is left out, and a blank input is said to be empty. */
const isBlank = ({ text, calls }: Entry): boolean => calls.length === 0 && text.trim() === '';

export const promptOf = (modelId: string, { system, entries }: ModelRequest): LanguageModelV3Message[] => [
  ...(system ? [{ role: 'system' as const, content: system }] : []),
  ...entries
    .filter((entry, index) => !isBlank(entry) || index === entries.length - 1)
    .flatMap((entry) => messagesOf(entry, modelId)),
];
