import { describe, expect, it, vi } from 'vitest';
import { dataFrame, namedFrame } from '../support/scripted-model/wire.ts';
import { forever, inTurn, PROVIDER_TYPES } from '../support/scripted-model.ts';
import { startAssistant } from './assistant.ts';
import { toolCallsOf } from './driver.ts';

const END = { drop: 'end' } as const;
const frames = (...objects: object[]) => ({ raw: objects.map(dataFrame).join('') });
const chunk = (delta: object, finish_reason?: string) => ({ choices: [{ delta, finish_reason }] });

describe.each(PROVIDER_TYPES)('a misbehaving model of type %s', (format) => {
  it("fails the run with the provider's message when its 200 stream starts with an error", async () => {
    const { model, ask } = await startAssistant(() => [{ error: 'No such adapter', status: 400 }], {}, { format });

    expect((await ask('assistant')).error).toEqual({ code: 'PROVIDER', message: 'local/large: No such adapter' });
    expect(model.requests).toHaveLength(1);
  });

  it('keeps the text that came before an error or a closed connection, and is not asked again', async () => {
    const script = inTurn(
      ['Partial', { error: 'The GPU fell over' }],
      ['Partial', { drop: 'reset' }],
      ['Partial', END],
    );
    const { model, ask } = await startAssistant(script, { fallbacks: ['local/small'] }, { format });

    const runs = [await ask('assistant'), await ask('assistant'), await ask('assistant')];

    expect(runs).toMatchObject([
      { output: 'Partial', error: { code: 'PROVIDER', message: 'local/large: The GPU fell over' } },
      { output: 'Partial', error: { code: 'STREAM_INTERRUPTED' }, cost: { usd: null, complete: false } },
      { output: 'Partial', error: { code: 'STREAM_INTERRUPTED' } },
    ]);
    expect(model.requests).toHaveLength(3);
  });

  it('never gets half a tool call run', async () => {
    const run = vi.fn();
    const { ask } = await startAssistant(
      () => ['Deleting.', { tool: 'remove', input: { path: '/tmp/a/very/long/path' }, cutOff: true }],
      { tools: { remove: { description: 'Removes.', effect: 'read', run } } },
      { format },
    );

    const failed = await ask('assistant');

    expect(failed).toMatchObject({ output: 'Deleting.', error: { code: 'STREAM_INTERRUPTED' } });
    expect(toolCallsOf(failed)).toEqual([]);
    expect(run).not.toHaveBeenCalled();
  });

  it('times out when it goes silent, with its text kept', async () => {
    const provider = { idleTimeoutSeconds: 1 };
    const { model, ask } = await startAssistant(() => ['Partial', forever()], {}, { format, provider });

    expect(await ask('assistant')).toMatchObject({ output: 'Partial', error: { code: 'TIMEOUT' } });
    expect(await model.requests.at(-1)!.closed).toBe('aborted');
  });
});

describe('a provider that gives up on an answer', () => {
  it.each([
    ['openai-compatible', { ...chunk({}, 'abort'), usage: { prompt_tokens: 10, completion_tokens: 5 } }, 'abort'],
    ...['OTHER', 'MALFORMED_FUNCTION_CALL'].map((finishReason) => [
      'google',
      { candidates: [{ finishReason }], usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 5 } },
      finishReason,
    ]),
  ] as const)('fails the run, and what %s reported is charged (%#)', async (format, ending, reason) => {
    const { ask } = await startAssistant(() => ['Partial', frames(ending), END], {}, { format });

    expect(await ask('assistant')).toMatchObject({
      error: { code: 'PROVIDER', message: expect.stringContaining(reason) },
      cost: { usd: '0.0002', complete: true },
    });
  });

  it("with OpenAI's response.failed is quoted by its message alone", async () => {
    const response = { instructions: 'Private', error: { code: 'invalid_prompt', message: 'Bad prompt.' } };
    const raw = namedFrame('response.failed', { sequence_number: 1, response });
    const { ask } = await startAssistant(() => [{ raw }, END], {}, { format: 'openai' });

    expect((await ask('assistant')).error?.message).toBe('local/large: Bad prompt.');
  });
});

describe('an OpenAI-compatible server', () => {
  it('may send odd but harmless frames', async () => {
    const emoji = Buffer.from(dataFrame(chunk({ content: '🌍' })));
    const inside = emoji.indexOf('🌍') + 2;
    const { ask } = await startAssistant(() => [
      { raw: ': keep-alive\n\nevent: ping\ndata: ping\n\ndata:\n\n' },
      frames({ choices: [] }, { choices: null }, chunk({ content: null, tool_calls: null })),
      { raw: `data:${JSON.stringify(chunk({ content: 'a' }))}\r\n\r\n` },
      frames(chunk({ content: [{ type: 'text', text: 'b' }] })),
      { raw: emoji.subarray(0, inside) },
      { raw: emoji.subarray(inside) },
      { raw: `data: ${JSON.stringify(chunk({}, 'eos'))}` },
      END,
    ]);

    expect(await ask('assistant')).toMatchObject({ status: 'COMPLETED', output: 'ab🌍', usage: null });
  });

  it('may send tool calls with no id, or all with the same index', async () => {
    const call = (id: string | undefined, n: number) =>
      chunk({ tool_calls: [{ index: 0, id, function: { name: 'double', arguments: { n } } }] });
    const { model, ask } = await startAssistant(
      inTurn(
        [frames(call('a', 1), call('b', 2), chunk({}, 'stop')), END],
        [frames(call(undefined, 3), chunk({}, 'stop')), END],
        [frames(call('a', 4), chunk({}, 'stop')), END],
        'Done.',
      ),
      {
        tools: { double: { description: '', effect: 'read', inputSchema: { type: 'object' }, run: ({ n }) => n * 2 } },
      },
    );

    await ask('assistant');

    const results = model.requests[3]!.messages.filter(({ role }) => role === 'tool');
    expect(results.map(({ text }) => text)).toEqual(['2', '4', '6', '8']);
    expect(new Set(results.map(({ callId }) => callId)).size).toBe(4);
  });

  it('is quoted when it answers with a web page', async () => {
    const { ask } = await startAssistant(() => ({ status: 200, body: '<h1>Welcome to nginx</h1>' }));

    expect((await ask('assistant')).error?.message).toContain('Expected an event stream, but got: <h1>Welcome');
  });

  it('is stopped at limits.answerBytes', async () => {
    const config = { limits: { answerBytes: 2000 } };
    const { model, ask } = await startAssistant(() => [...Array(30).fill('x'.repeat(100)), forever()], {}, { config });

    expect((await ask('assistant')).error?.message).toContain('limits.answerBytes');
    expect(await model.requests[0]!.closed).toBe('aborted');
  });
});
