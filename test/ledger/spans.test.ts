import { SpanStatusCode, trace } from '@opentelemetry/api';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { expect, it, onTestFinished } from 'vitest';
import { ASSISTANT, startPricedServer } from './priced-server.ts';

it('a trace has a span for each run and model call, with usage and cost and no text', async () => {
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
  onTestFinished(() => trace.disable());
  const { server } = await startPricedServer(
    ({ model, prompt }) => {
      if (prompt.includes('break')) return ['Private answer', { drop: 'reset' }];
      return model === 'large' ? { status: 429, message: 'Private reason' } : 'Private answer';
    },
    {
      agents: {
        assistant: { ...ASSISTANT, fallbacks: ['local/small'] },
        review: { executor: 'pipeline', pipeline: { sequence: ['assistant'] } },
      },
    },
  );
  const { run } = await server.spawnSession({ agent: 'review', prompt: 'Private question', wait: true });
  await server.spawnSession({ agent: 'assistant', prompt: 'Private, and break', wait: true });
  await server.stop();

  const spans = exporter.getFinishedSpans();
  const below = (parentId?: string): unknown[] =>
    spans
      .filter((span) => span.parentSpanContext?.spanId === parentId)
      .map((span) => ({
        name: span.name,
        status: span.status,
        ...span.attributes,
        below: below(span.spanContext().spanId),
      }));
  const failedAs = (message: string) => ({ code: SpanStatusCode.ERROR, message });

  expect(below()).toMatchObject([
    {
      name: 'run',
      'threadhost.run.id': run.id,
      'threadhost.run.status': 'COMPLETED',
      'threadhost.run.cost_usd': '0.05',
      'threadhost.tenant': 'default',
      below: [
        {
          'threadhost.run.kind': 'STEP',
          'gen_ai.agent.name': 'assistant',
          below: [
            { name: 'model_call', 'gen_ai.request.model': 'local/large', status: failedAs('RATE_LIMITED') },
            {
              'gen_ai.response.model': 'local/small',
              'gen_ai.usage.input_tokens': 10,
              'gen_ai.usage.output_tokens': 5,
            },
          ],
        },
      ],
    },
    { status: failedAs('STREAM_INTERRUPTED'), below: [{ name: 'model_call', status: failedAs('STREAM_INTERRUPTED') }] },
  ]);
  expect(JSON.stringify(below())).not.toContain('Private');
});
