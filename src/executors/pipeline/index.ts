import type { AgentOf } from '../../config/agents/index.ts';
import type { Combinators, Pipeline } from '../../config/agents/pipeline.ts';
import { asText, type Json } from '../../domain/json.ts';
import { fillTemplate } from '../../domain/template.ts';
import { AnswerWriter } from '../code/answer.ts';
import { askQuestion, hasAsked } from '../code/questions.ts';
import { toJson } from '../code/to-json.ts';
import type { Execution, Executor } from '../executor.ts';
import { runMap, runParallel, runRace, runTimeout } from './concurrent.ts';
import { definitionOf } from './definition.ts';
import { runFallback, runLoop, runRoute, runSequence, runTap } from './ordered.ts';
import type { PipelineScope } from './scope.ts';

const runStep = (
  { execution, key, signal }: PipelineScope,
  agent: string,
  input: Json,
  saveAs?: string,
): Promise<Json> => execution.step({ key: `${key}:${agent}`, agent, input: asText(input), saveAs, signal });

async function runAsk(
  { execution, key, signal }: PipelineScope,
  { ask }: Combinators['ask'],
  input: Json,
): Promise<Json> {
  const asked = typeof ask === 'string' ? { text: ask } : ask;
  // A question that an earlier attempt asked keeps its text, whatever has become of the state.
  const text = hasAsked(execution, key)
    ? asked.text
    : fillTemplate('The question', asked.text, {
        state: { ...(await execution.readState()), input },
        claims: execution.caller.claims,
      });
  signal.throwIfAborted();
  return toJson(await askQuestion(execution, { ...asked, text }, { key, signal }));
}

function combine(
  scope: PipelineScope,
  node: Combinators[Exclude<keyof Combinators, 'agent'>],
  input: Json,
): Promise<Json> {
  if ('ask' in node) return runAsk(scope, node, input);
  if ('sequence' in node) return runSequence(scope, node, input);
  if ('parallel' in node) return runParallel(scope, node, input);
  if ('race' in node) return runRace(scope, node, input);
  if ('fallback' in node) return runFallback(scope, node, input);
  if ('loop' in node) return runLoop(scope, node, input);
  if ('route' in node) return runRoute(scope, node, input);
  if ('map' in node) return runMap(scope, node, input);
  if ('timeout' in node) return runTimeout(scope, node, input);
  return runTap(scope, node, input);
}

/** After a restart this walks the pipeline from its start, and every finished step answers at once. */
async function evaluate(scope: PipelineScope, node: Pipeline, input: Json): Promise<Json> {
  scope.signal.throwIfAborted();
  if (typeof node === 'string') return runStep(scope, node, input);
  if ('agent' in node) return runStep(scope, node.agent, input, node.saveAs);

  const output = await combine(scope, node, input);
  const { saveAs } = node;
  if (saveAs !== undefined) {
    scope.signal.throwIfAborted();
    await scope.execution.memo(`${scope.key}#saved`, async () => {
      await scope.execution.writeState({ set: { [saveAs]: output } });
      return true;
    });
  }
  return output;
}

async function execute(execution: Execution<AgentOf<'pipeline'>>): Promise<void> {
  const { signal, prompt } = execution;
  const output = await evaluate({ execution, key: '', signal, evaluate }, await definitionOf(execution), prompt);
  await new AnswerWriter(execution).end(output);
}

export const createPipelineExecutor = (): Executor<AgentOf<'pipeline'>> => ({ execute });
