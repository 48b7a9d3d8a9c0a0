import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { inTurn, PROVIDER_TYPES } from '../support/scripted-model.ts';
import { startAssistant } from './assistant.ts';

describe('a system prompt', () => {
  it('takes values from the state, once, and leaves other braces alone', async () => {
    const systemPrompt = 'For {customer}{missing?}: {cart}, {check:result}. Answer like {"a": {"b": 1}} or { x }.';
    const { model, ask, newThread } = await startAssistant(() => 'Hello.', { systemPrompt });

    await ask('assistant', 'Hi', await newThread({ customer: '{cart} $&', cart: [1, 2], 'check:result': 'fine' }));

    expect(model.requests[0]!.system).toBe('For {cart} $&: [1,2], fine. Answer like {"a": {"b": 1}} or { x }.');
  });

  it('fails the run by name while a key is missing, before any model call', async () => {
    const { model, server, ask, reply } = await startAssistant(() => 'Hello.', { systemPrompt: 'For {constructor}.' });

    const run = await ask('assistant');
    expect(run).toMatchObject({
      error: { code: 'AGENT', message: expect.stringContaining('"constructor"') },
      cost: null,
    });
    await server.saveState({ threadId: run.threadId, set: { constructor: 'the builder' } });
    await reply(run, 'Again');

    expect(model.requests.map(({ system }) => system)).toEqual(['For the builder.']);
  });

  it('and the model can be set for a session', async () => {
    const { model, ask } = await startAssistant(() => 'Hello.', { systemPrompt: 'Be brief.' });

    await ask('assistant', 'Hi', { systemPrompt: 'Be thorough.', model: 'local/small' });

    expect(model.requests).toMatchObject([{ system: 'Be thorough.', model: 'small' }]);
  });
});

describe('a history limit', () => {
  const tools = { fetch_page: { description: 'Fetches.', effect: 'read', run: () => 'x'.repeat(3000) } };
  const script = ({ prompt, messages }) =>
    prompt === 'fetch' && messages.at(-1).role !== 'tool' ? [{ tool: 'fetch_page' }] : `re: ${prompt}`;
  const outline = ({ messages }) =>
    messages.map(({ role, text, toolCalls }) => (toolCalls ? 'call' : role === 'tool' ? 'result' : text));

  it('in messages drops the oldest, never begins with an answer, and leaves the stored ones whole', async () => {
    const { model, server, ask, reply } = await startAssistant(script, { tools, historyLimit: { messages: 3 } });
    const run = await ask('assistant', 'one');

    for (const prompt of ['fetch', 'three']) await reply(run, prompt);

    expect(outline(model.requests.at(-1))).toEqual(['fetch', 'call', 'result', 're: fetch', 'three']);
    expect((await server.thread(run.threadId)).messages.nodes).toHaveLength(6);
  });

  it('in tokens drops a tool call together with its result, but never the current turn', async () => {
    const { model, ask, reply } = await startAssistant(script, { tools, historyLimit: { tokens: 500 } });
    const run = await ask('assistant', 'one');

    for (const prompt of ['fetch', 'three', 'four']) await reply(run, prompt);

    expect(model.requests.map(outline)).toEqual([
      ['one'],
      ['one', 're: one', 'fetch'],
      ['fetch', 'call', 'result'],
      ['three'],
      ['three', 're: three', 'four'],
    ]);
  });
});

describe('an output schema', () => {
  const outputSchema = z.object({ team: z.enum(['billing', 'shipping']), urgent: z.boolean().default(false) });

  it.each(PROVIDER_TYPES)('is sent to %s, and the validated value becomes the result', async (format) => {
    const options = { model: 'local/claude-sonnet-4-6', outputSchema };
    const { model, task, stateOf } = await startAssistant(() => ['{"team":', '"billing"}'], options, { format });

    const run = await task('assistant');

    expect(await stateOf(run)).toEqual({ 'assistant:result': { team: 'billing', urgent: false } });
    expect(JSON.stringify(model.requests[0]!.body)).toContain('["billing","shipping"]');
  });

  it('can be JSON Schema, and takes the last reply of a turn, also in a Markdown fence', async () => {
    const { task } = await startAssistant(inTurn(['Counting. ', { tool: 'count' }], '```json\n{"total": 3}\n```\n'), {
      tools: { count: { description: 'Counts.', effect: 'read', run: () => 3 } },
      outputSchema: { type: 'object', properties: { total: { type: 'integer' } }, required: ['total'] },
    });

    expect((await task('assistant')).result).toEqual({ total: 3 });
  });

  it.each([
    [['{"team": "legal"}'], 'outputSchema: team: '],
    [['Billing, I think.'], 'is not JSON'],
    [['{"team": "bil', { finish: 'length' }], 'reached its limit on tokens'],
  ] as const)('fails the run for the answer %j, which stays readable and is paid for', async (pieces, cause) => {
    const { task, stateOf } = await startAssistant(() => pieces, { outputSchema });

    const run = await task('assistant');

    expect(run).toMatchObject({ error: { code: 'PROVIDER' }, output: pieces[0], cost: { usd: '0.0002' } });
    expect(await stateOf(run)).toEqual({ 'assistant:error': expect.stringContaining(cause) });
  });
});
