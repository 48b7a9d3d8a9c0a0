import { Decimal } from 'decimal.js';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { startAssistant } from '../models/assistant.ts';
import { isOver } from '../support/client.ts';
import { forever } from '../support/scripted-model.ts';
import { AGENTS, code } from './agents.ts';

const SEED = Number(process.env.TEST_SEED ?? 1);
const FAILS = Symbol('fails');

const model = (systemPrompt: string) => ({ executor: 'model', model: 'local/large', systemPrompt });
const REPLIES = {
  answers: 'a',
  refuses: { status: 400 },
  breaks: ['Half', { drop: 'reset' }],
  stalls: ['Half', forever()],
};

const agents = {
  ...AGENTS,
  ...Object.fromEntries(Object.keys(REPLIES).map((name) => [name, model(name)])),
  pair: code(() => ['x', 'y']),
  caller: code(({ step, input }) => step('exclaim', input)),
};

const { pipeline } = fc.letrec((tie) => {
  const part = tie('pipeline');
  const parts = fc.array(part, { minLength: 1, maxLength: 3 });
  const stuck = fc.constantFrom('hang', 'stalls');
  return {
    pipeline: fc.oneof(
      { maxDepth: 3 },
      { weight: 2, arbitrary: fc.constantFrom('exclaim', 'answers', 'caller', 'answers', 'fail', 'refuses', 'breaks') },
      parts.map((sequence) => ({ sequence })),
      parts.map((parallel) => ({ parallel, saveAs: 'last' })),
      parts.map((fallback) => ({ fallback })),
      fc.tuple(part, stuck).map(([runner, other]) => ({ race: [other, { fallback: [runner, 'exclaim'] }] })),
      part.map((runner) => ({ race: [runner, runner] })),
      part.map((loop) => ({ loop, until: { state: 'never' }, max: 2 })),
      fc.tuple(part, part).map(([a, otherwise]) => ({ route: { a }, on: { step: 'answers' }, otherwise })),
      part.map((map) => ({ map, over: { step: 'pair' }, concurrency: 2 })),
      stuck.map((timeout) => ({ fallback: [{ timeout, seconds: 0.02 }, 'exclaim'] })),
      part.map((tap) => ({ tap })),
    ),
  };
});

/** What the manual says that a pipeline gives, worked out with no server. */
function expected(node, input) {
  const text = typeof input === 'string' || input === FAILS ? input : JSON.stringify(input);
  const all = (outputs) => (outputs.includes(FAILS) ? FAILS : outputs);
  if (input === FAILS) return FAILS;
  if (typeof node === 'string') return { exclaim: `${text}!`, caller: `${text}!`, answers: 'a' }[node] ?? FAILS;
  if (node.sequence) return node.sequence.reduce((output, part) => expected(part, output), input);
  if (node.parallel) return all(node.parallel.map((part) => expected(part, input)));
  if (node.loop) return expected(node.loop, expected(node.loop, input));
  if (node.route) return expected(node.route.a, input);
  if (node.map) return all(['x', 'y'].map((item) => expected(node.map, item)));
  if (node.timeout) return FAILS;
  if (node.tap) return input;
  const outputs = (node.fallback ?? node.race).map((part) => expected(part, input));
  return outputs.find((output) => output !== FAILS) ?? FAILS;
}

it(`random pipelines with random failures and cancels end as they should (seed ${SEED})`, async () => {
  const cancel = fc.record({ afterEvents: fc.nat(25), target: fc.nat(3) });
  const cases = fc.sample(fc.record({ pipeline, cancel: fc.option(cancel, { freq: 2 }) }), { seed: SEED, numRuns: 80 });
  const flows = cases.map(({ pipeline }, index) => [`flow${index}`, { executor: 'pipeline', pipeline }]);
  const setup = { agents: { ...agents, ...Object.fromEntries(flows) } };
  const { model, server, task, runsOf, stateOf } = await startAssistant(({ system }) => REPLIES[system], {}, setup);
  const endings = new Set();

  async function check({ pipeline, cancel }, index: number) {
    const label = JSON.stringify({ pipeline, cancel });
    const started = await task(`flow${index}`, 'in', { name: 'flow', wait: false });
    if (cancel) {
      const events = server.follow(started.threadId, { background: true });
      await events.until((event) => event.sequence > cancel.afterEvents || event.stateKey);
      events.close();
      const live = (await runsOf(started)).filter((run) => !isOver(run));
      await server.cancelRun({ runId: (live[cancel.target] ?? started).id });
      // A race whose only runner that can end was canceled would wait for ever.
      if (label.includes('"race"')) await server.cancelRun({ runId: started.id });
    }
    const run = await server.finished(started.id);
    const [, ...steps] = await runsOf(run);
    const state = await stateOf(run);
    endings.add(run.status);

    expect(
      steps.filter((step) => !isOver(step)),
      label,
    ).toEqual([]);
    const answered = steps.filter((step) => step.agentName === 'answers' && step.usage).length;
    expect(run.cost?.usd ?? '0', label).toBe(Decimal.mul('0.0002', answered).toFixed());
    expect('flow:result' in state, label).toBe(run.status === 'COMPLETED');
    if (!cancel) expect(state['flow:result'] ?? FAILS, label).toEqual(expected(pipeline, 'in'));
  }

  const pending = cases.entries();
  const checkNext = async () => {
    for (const [index, next] of pending) await check(next, index);
  };
  await Promise.all([checkNext(), checkNext(), checkNext(), checkNext()]);

  expect([...endings].sort()).toEqual(['CANCELED', 'COMPLETED', 'FAILED']);
  await Promise.all(model.requests.map(({ closed }) => closed));
});
