import type { LanguageModelV3, LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { Provider } from '../../../config/providers.ts';
import type { JsonObject } from '../../../domain/json.ts';
import type { ModelRequest } from '../model-client.ts';

export type SdkProvider = Exclude<Provider, { type: 'openai-compatible' }>;

type Settings = Pick<LanguageModelV3CallOptions, 'maxOutputTokens' | 'providerOptions'>;

/** What differs between the providers behind the AI SDK. */
export interface Dialect {
  model(name: string): LanguageModelV3;
  /** `own` is what the agent's `providerOptions` hold for this provider, and it wins. */
  settings(name: string, request: ModelRequest, own: JsonObject | undefined): Settings;
  /** False where tools are strict unless told otherwise, which makes optional fields required. */
  readonly strictTools?: false;
}

/** For models that take an amount of thinking and not an effort. */
const THINKING_TOKENS = { none: 0, low: 1024, medium: 8192, high: 24_576 };
const MIN_THINKING_TOKENS = THINKING_TOKENS.low;

/** The models from before adaptive thinking. */
const CLAUDE_WITH_BUDGET = /claude-3|claude-[a-z]+-4(-[015])?(-\d{8})?$/;

function openaiSettings(_name: string, { reasoning, maxTokens }: ModelRequest, own?: JsonObject): Settings {
  const reasoningSummary = reasoning && reasoning !== 'none' ? 'auto' : undefined;
  // Nothing is kept at OpenAI: the thread is the only copy of the conversation.
  const openai = { store: false, strictJsonSchema: false, reasoningEffort: reasoning, reasoningSummary, ...own };
  return { maxOutputTokens: maxTokens, providerOptions: { openai } };
}

function anthropicSettings(name: string, { reasoning, maxTokens }: ModelRequest, own?: JsonObject): Settings {
  const withOptions = (options: JsonObject, maxOutputTokens = maxTokens): Settings => ({
    maxOutputTokens,
    providerOptions: { anthropic: { ...options, ...own } },
  });
  if (!reasoning) return withOptions({});
  if (reasoning === 'none') return withOptions({ thinking: { type: 'disabled' } });
  if (!CLAUDE_WITH_BUDGET.test(name)) {
    return withOptions({ thinking: { type: 'adaptive', display: 'summarized' }, effort: reasoning });
  }
  // The SDK adds the budget to the limit, so it is taken out here to keep their sum within maxTokens.
  const budgetTokens = Math.min(THINKING_TOKENS[reasoning], Math.floor((maxTokens ?? Number.POSITIVE_INFINITY) / 2));
  if (budgetTokens < MIN_THINKING_TOKENS) return withOptions({ thinking: { type: 'disabled' } });
  return withOptions({ thinking: { type: 'enabled', budgetTokens } }, maxTokens && maxTokens - budgetTokens);
}

function googleSettings(name: string, { reasoning, maxTokens }: ModelRequest, own?: JsonObject): Settings {
  const amount = name.startsWith('gemini-2')
    ? { thinkingBudget: reasoning && THINKING_TOKENS[reasoning] }
    : { thinkingLevel: reasoning === 'none' ? 'minimal' : reasoning };
  const thinkingConfig = reasoning && { ...amount, includeThoughts: reasoning !== 'none' };
  return { maxOutputTokens: maxTokens, providerOptions: { google: { thinkingConfig, ...own } } };
}

export async function loadDialect(provider: SdkProvider, apiKey: string | undefined): Promise<Dialect> {
  if (provider.type === 'ai-sdk') {
    return {
      model: (name) => provider.languageModel(name) as LanguageModelV3,
      settings: (_name, { maxTokens, providerOptions }) => ({ maxOutputTokens: maxTokens, providerOptions }),
    };
  }
  const connection = { apiKey, baseURL: provider.baseUrl, headers: provider.headers };
  switch (provider.type) {
    case 'openai': {
      const { createOpenAI } = await import('@ai-sdk/openai');
      return { model: createOpenAI(connection).responses, settings: openaiSettings, strictTools: false };
    }
    case 'anthropic': {
      const { createAnthropic } = await import('@ai-sdk/anthropic');
      return { model: createAnthropic(connection).languageModel, settings: anthropicSettings };
    }
    case 'google': {
      const { createGoogleGenerativeAI } = await import('@ai-sdk/google');
      return { model: createGoogleGenerativeAI(connection).languageModel, settings: googleSettings };
    }
  }
}
