import type { ReasoningEffort } from '../../domain/agent.ts';
import type { Usage } from '../../domain/cost.ts';
import type { Json, JsonObject } from '../../domain/json.ts';
import type { Usd } from '../../domain/money.ts';

export interface ToolOffer {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonObject;
}

/** A past tool call with its result. The two never travel apart. */
export interface AnsweredCall {
  readonly id: string;
  readonly name: string;
  readonly input: JsonObject;
  readonly result: string;
  readonly isError: boolean;
  /** What the model that made the call wants back with it, such as its signed reasoning. Null for any other model. */
  replayFor(modelId: string): Json;
}

export interface Entry {
  readonly role: 'user' | 'assistant';
  readonly text: string;
  readonly calls: readonly AnsweredCall[];
}

/** One request, whichever model gets it. */
export interface ModelRequest {
  readonly system: string | undefined;
  readonly entries: readonly Entry[];
  readonly tools: readonly ToolOffer[];
  readonly outputSchema: JsonObject | undefined;
  readonly maxTokens: number | undefined;
  readonly reasoning: ReasoningEffort | undefined;
  readonly temperature: number | undefined;
  readonly providerOptions: Readonly<Record<string, JsonObject>>;
  readonly signal: AbortSignal;
}

/** Told of each piece of output as it arrives. Throwing ends the call. */
export type OutputListener = (type: 'text' | 'reasoning' | 'tool-input', text: string) => void;

export interface RequestedCall {
  readonly id: string;
  readonly name: string;
  /** As the model wrote it, which need not be JSON. */
  readonly input: string;
  readonly replay: Json;
}

export interface ModelReply {
  /** A reply that the provider gave up on is still billed, so it comes back with its usage. */
  readonly finish: 'stop' | 'length' | 'content-filter' | { readonly gaveUp: string };
  readonly calls: readonly RequestedCall[];
  readonly usage: Usage | null;
  readonly reportedUsd?: Usd | undefined;
  /** The provider's own name for the model that answered. */
  readonly modelName: string | undefined;
}

/** Speaks to one provider. */
export interface ModelClient {
  /** Resolves only when the reply is whole. Rejects with a ModelFailure, or with the signal's reason. */
  call(modelId: string, request: ModelRequest, onOutput: OutputListener): Promise<ModelReply>;
  close?(): Promise<void>;
}

export const tokenCount = (value: unknown): number | null =>
  typeof value === 'number' && Number.isSafeInteger(value) && value >= 0 ? value : null;
