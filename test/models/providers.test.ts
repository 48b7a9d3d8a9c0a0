import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { describe, expect, it } from 'vitest';
import { forever, gate, inTurn, PROVIDER_TYPES, startScriptedModel } from '../support/scripted-model.ts';
import { startServer } from '../support/server.ts';
import { startAssistant } from './assistant.ts';
import { drive, partsOf } from './driver.ts';

describe.each(PROVIDER_TYPES)('a model of type %s', (format) => {
  it('streams reasoning and text, reports usage, and sets off the background check', async () => {
    const rest = gate();
    const usage = { input: 1000, output: 50, cacheRead: 900, reasoning: 20 };
    const { model, begin, until, ended, stateKey } = await startAssistant(
      () => [{ reasoning: 'A greeting.' }, 'Hello ', rest, 'wörld 🌍', { usage }],
      { systemPrompt: 'Be brief.', onTurnComplete: [{ task: 'compliance_check', agent: 'secret_scan' }] },
      { format },
    );

    const started = await begin('assistant', 'Hi there');
    expect(await until(started, (run) => run.output)).toMatchObject({ status: 'RUNNING', output: 'Hello ' });
    rest.open();

    const run = await ended(started);
    expect(run).toMatchObject({ status: 'COMPLETED', modelId: 'local/large', truncated: false, failedTries: [] });
    expect(partsOf(run)).toMatchObject([
      { channel: 'REASONING', text: 'A greeting.' },
      { channel: 'ANSWER', text: 'Hello wörld 🌍' },
    ]);
    expect(run.usage).toMatchObject({ inputTokens: 1000, outputTokens: 50, cacheReadTokens: 900 });
    expect(run.cost).toEqual({ usd: '0.011', source: 'CONFIGURATION', complete: true });
    expect(model.requests).toMatchObject([{ format, model: 'large', system: 'Be brief.', prompt: 'Hi there' }]);
    expect(Object.values(model.requests[0]!.headers).join()).toContain('sk-scripted-model-key');
    expect(await stateKey(run, 'compliance_check:result')).toBe('No violations detected');
  });

  it('gets the whole conversation with each turn, without its reasoning', async () => {
    const script = inTurn([{ reasoning: 'Hmm.' }, 'One.'], 'Two.', 'Three.');
    const { model, ask, reply } = await startAssistant(script, {}, { format });

    await reply(await reply(await ask('assistant', 'First'), 'Second'), 'Third');

    expect(model.requests[2]!.messages).toEqual([
      { role: 'user', text: 'First' },
      { role: 'assistant', text: 'One.' },
      { role: 'user', text: 'Second' },
      { role: 'assistant', text: 'Two.' },
      { role: 'user', text: 'Third' },
    ]);
  });

  it('marks an answer that reached maxTokens as truncated', async () => {
    const { model, ask } = await startAssistant(
      () => ['Once upon', { finish: 'length' }],
      { maxTokens: 77 },
      { format },
    );

    expect(await ask('assistant')).toMatchObject({ status: 'COMPLETED', output: 'Once upon', truncated: true });
    expect(JSON.stringify(model.requests[0]!.body)).toMatch(/"max_?(output_?)?tokens":77/i);
  });

  it('is hung up on at a cancel, and the partial answer stays in the conversation', async () => {
    const script = inTurn(['So far', forever()], 'Done.');
    const { model, begin, until, cancel, reply } = await startAssistant(script, {}, { format });
    const run = await until(await begin('assistant'), ({ output }) => output);

    expect(await cancel(run)).toMatchObject({ status: 'CANCELED', output: 'So far', cost: { complete: false } });
    expect(await model.requests[0]!.closed).toBe('aborted');
    await reply(run, 'Go on');
    expect(model.requests[1]!.messages.map(({ text }) => text)).toEqual(['Hi', 'So far', 'Go on']);
  });

  it('is never sent half of a surrogate pair', async () => {
    const { model, ask, reply } = await startAssistant(() => 'Cut \ud83c', {}, { format });

    await reply(await ask('assistant', 'Half \udf0d'), 'Again');

    expect(model.requests[1]!.messages.map(({ text }) => text)).toEqual(['Half \ufffd', 'Cut \ufffd', 'Again']);
  });
});

describe('a provider', () => {
  it.each([
    ['openai-compatible', 'qwen3', { reasoning_effort: 'medium' }],
    ['openai', 'gpt-5.4', { reasoning: { effort: 'medium' }, store: false }],
    ['anthropic', 'claude-sonnet-4-6', { thinking: { type: 'adaptive' }, output_config: { effort: 'medium' } }],
    ['anthropic', 'claude-haiku-4-5', { thinking: { type: 'enabled', budget_tokens: 2000 }, max_tokens: 4000 }],
    ['google', 'gemini-2.5-pro', { generationConfig: { thinkingConfig: { thinkingBudget: 8192 } } }],
    ['google', 'gemini-3.5-flash', { generationConfig: { thinkingConfig: { thinkingLevel: 'medium' } } }],
  ] as const)('of type %s gets the reasoning effort as %s takes it', async (format, name, body) => {
    const options = { model: `local/${name}`, reasoning: 'medium', maxTokens: 4000 };
    const { model, ask } = await startAssistant(() => 'Hello.', options, { format });

    await ask('assistant');

    expect(model.requests[0]!.body).toMatchObject(body);
  });

  it('gets its headers, its options, and a model name that holds slashes', async () => {
    const model = await startScriptedModel();
    const local = { type: 'openai-compatible', baseUrl: `${model.baseUrl}/`, headers: { 'X-Title': 'Shop' } };
    const options = { temperature: 0.2, providerOptions: { local: { top_k: 5 } } };
    const agents = { assistant: { executor: 'model', model: 'local/meta/llama', ...options } };

    await drive(await startServer({ providers: { local }, agents })).ask('assistant');

    const { path, headers, body } = model.requests[0]!;
    expect(path).toBe('/v1/chat/completions');
    expect(headers['x-title']).toBe('Shop');
    expect(headers.authorization).toBeUndefined();
    expect(body).toMatchObject({ model: 'meta/llama', temperature: 0.2, top_k: 5 });
  });

  it('can be any model of the AI SDK', async () => {
    const model = await startScriptedModel(() => ['Hel', 'lo.']);
    const languageModel = createOpenAICompatible({ name: 'gateway', baseURL: model.baseUrl, includeUsage: true });
    const server = await startServer({
      providers: { gateway: { type: 'ai-sdk', languageModel } },
      agents: { assistant: { executor: 'model', model: 'gateway/large' } },
    });

    expect(await drive(server).ask('assistant')).toMatchObject({ output: 'Hello.', usage: { inputTokens: 10 } });
  });

  it('with no key names the variable to set, and is not called', async () => {
    const provider = { apiKey: undefined, apiKeyEnv: 'UNSET_MODEL_KEY' };
    const { model, ask } = await startAssistant(() => 'Hello.', {}, { format: 'anthropic', provider });

    expect((await ask('assistant')).error).toEqual({
      code: 'AUTHENTICATION',
      message: 'local/large: There is no key. Set UNSET_MODEL_KEY.',
    });
    expect(model.requests).toEqual([]);
  });

  it('of type anthropic is never sent a blank message', async () => {
    const { model, ask, reply, task } = await startAssistant(
      () => ' ',
      {},
      {
        format: 'anthropic',
        agents: { twice: { executor: 'pipeline', pipeline: { sequence: ['assistant', 'assistant'] } } },
      },
    );

    await reply(await ask('assistant'), 'Well?');
    await task('twice');

    expect(model.requests.map(({ prompt }) => prompt)).toEqual(['Hi', 'Hi\nWell?', 'in', '(empty)']);
  });

  it('that is not configured is refused at start', async () => {
    const agents = { assistant: { executor: 'model', model: 'openai/gpt-5.4', fallbacks: ['lokal/small'] } };

    await expect(startServer({ agents })).rejects.toThrow('agents.assistant.fallbacks.0: there is no provider "lokal"');
  });
});
