import { createOpenAICompatible } from '@ai-sdk/openai-compatible';

const languageModel = createOpenAICompatible({ name: 'local', baseURL: process.env.MODEL_URL, includeUsage: true });

export default {
  providers: { local: { type: 'ai-sdk', languageModel } },
  prices: { 'local/mock': { input: '3', output: '15' } },
  agents: { mock: { executor: 'model', model: 'local/mock' } },
};
