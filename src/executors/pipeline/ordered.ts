import type { Combinators } from '../../config/agents/pipeline.ts';
import { RunFailure } from '../../domain/errors.ts';
import type { Json } from '../../domain/json.ts';
import { type PipelineScope, runPart, settleOnce, within } from './scope.ts';
import { decideFrom, excerpt, holds, isSameWord } from './source.ts';

export async function runSequence(
  scope: PipelineScope,
  { sequence }: Combinators['sequence'],
  input: Json,
): Promise<Json> {
  let output = input;
  for (const [index, part] of sequence.entries()) output = await runPart(scope, index, part, output);
  return output;
}

export async function runFallback(
  scope: PipelineScope,
  { fallback }: Combinators['fallback'],
  input: Json,
): Promise<Json> {
  let firstFailure: RunFailure | undefined;
  for (const [index, part] of fallback.entries()) {
    const attempt = within(scope, index);
    const settled = await settleOnce(attempt, () => runPart(attempt, 0, part, input));
    if ('output' in settled) return settled.output;
    firstFailure ??= settled.failure;
  }
  throw firstFailure;
}

export async function runLoop(
  scope: PipelineScope,
  { loop, until, max }: Combinators['loop'],
  input: Json,
): Promise<Json> {
  let output = input;
  for (let count = 0; count < max; count++) {
    const pass = within(scope, count);
    output = await runPart(pass, 0, loop, output);
    if (await decideFrom(pass, until, output, (value) => holds(until, value))) return output;
  }
  scope.execution.emit({ type: 'truncated' });
  return output;
}

export async function runRoute(scope: PipelineScope, node: Combinators['route'], input: Json): Promise<Json> {
  const names = Object.keys(node.route);
  const chosen = await decideFrom(scope, node.on, input, (value) => {
    const name = names.find((known) => known === value) ?? names.find((known) => isSameWord(known, value));
    if (name !== undefined || node.otherwise !== undefined) return name === undefined ? -1 : names.indexOf(name);
    throw new RunFailure('AGENT', `No route is named ${excerpt(value)}. The routes are ${names.join(', ')}.`);
  });
  return runPart(scope, chosen, Object.values(node.route)[chosen] ?? node.otherwise ?? '', input);
}

export async function runTap(scope: PipelineScope, { tap }: Combinators['tap'], input: Json): Promise<Json> {
  await settleOnce(scope, () => runPart(scope, 0, tap, input));
  return input;
}
