const { MODEL_URL: baseUrl, AI_SDK } = process.env;

const local = AI_SDK
  ? {
      type: 'ai-sdk',
      languageModel: (await import('@ai-sdk/openai-compatible')).createOpenAICompatible({
        name: 'local',
        baseURL: baseUrl,
        includeUsage: true,
      }),
    }
  : { type: 'openai-compatible', baseUrl };

const MODELS = ['mock', 'stamped', 'paced'];

export default {
  providers: { local },
  prices: Object.fromEntries(MODELS.map((name) => [`local/${name}`, { input: '3', output: '15' }])),
  agents: Object.fromEntries(MODELS.map((name) => [name, { executor: 'model', model: `local/${name}` }])),
};
