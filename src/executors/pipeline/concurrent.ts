import pLimit from 'p-limit';
import type { Combinators } from '../../config/agents/pipeline.ts';
import { RunFailure } from '../../domain/errors.ts';
import type { Json } from '../../domain/json.ts';
import { cancelable, isOwnFailure, type PipelineScope, runPart, settleOnce } from './scope.ts';
import { decideFrom, excerpt, structured } from './source.ts';

// Each of these returns only when all that it started has ended, so no step outlives its pipeline.

const DEFAULT_CONCURRENCY = 5;
const MAX_ITEMS = 10_000;

/** The first failure cancels the rest. */
function runAll<Item>(
  scope: PipelineScope,
  items: readonly Item[],
  concurrency: number,
  run: (inner: PipelineScope, item: Item, index: number) => Promise<Json>,
): Promise<Json[]> {
  return cancelable(scope, async (inner, cancel) => {
    const errors: unknown[] = [];
    const outputs = await pLimit(concurrency).map(items, (item, index) =>
      run(inner, item, index).catch((error) => {
        errors.push(error);
        cancel();
        return null;
      }),
    );
    if (errors.length > 0) throw errors[0];
    return outputs;
  });
}

export async function runParallel(
  scope: PipelineScope,
  { parallel }: Combinators['parallel'],
  input: Json,
): Promise<Json> {
  const outputs = await runAll(scope, Object.values(parallel), Number.POSITIVE_INFINITY, (inner, part, index) =>
    runPart(inner, index, part, input),
  );
  if (Array.isArray(parallel)) return outputs;
  return Object.fromEntries(Object.keys(parallel).map((name, index) => [name, outputs[index] ?? null]));
}

function toList(value: Json): Json[] {
  const list = structured(value);
  if (!Array.isArray(list)) throw new RunFailure('AGENT', `map needs a list, but got ${excerpt(value)}.`);
  if (list.length > MAX_ITEMS) throw new RunFailure('AGENT', `map takes up to ${MAX_ITEMS} items, not ${list.length}.`);
  return list;
}

export async function runMap(scope: PipelineScope, node: Combinators['map'], input: Json): Promise<Json> {
  const items = await decideFrom(scope, node.over ?? {}, input, toList);
  return runAll(scope, items, node.concurrency ?? DEFAULT_CONCURRENCY, (inner, item, index) =>
    runPart(inner, index, node.map, item),
  );
}

export async function runRace(scope: PipelineScope, { race }: Combinators['race'], input: Json): Promise<Json> {
  let first: { index: number; output: Json } | undefined;
  const winner = await scope.execution.memo(`${scope.key}#winner`, () =>
    cancelable(scope, async (inner, cancel) => {
      const errors: unknown[] = [];
      const runners = race.map(async (part, index) => {
        const output = await runPart(inner, index, part, input);
        first ??= { index, output };
        cancel();
      });
      await Promise.all(runners.map((runner) => runner.catch((error) => errors.push(error))));
      if (first) return first.index;
      throw errors.find((error) => !isOwnFailure(scope, error)) ?? errors[0];
    }),
  );
  return first ? first.output : runPart(scope, winner, race[winner] ?? '', input);
}

export async function runTimeout(scope: PipelineScope, node: Combinators['timeout'], input: Json): Promise<Json> {
  const runTimed = (): Promise<Json> =>
    cancelable(scope, async (inner, cancel) => {
      const clearAlarm = scope.execution.setAlarm(`${scope.key}#deadline`, node.seconds * 1000, cancel);
      try {
        return await runPart(inner, 0, node.timeout, input);
      } catch (error) {
        if (!inner.signal.aborted || scope.signal.aborted) throw error;
        throw new RunFailure('TIMEOUT', `A part of the pipeline took longer than its timeout of ${node.seconds} s.`);
      } finally {
        clearAlarm();
      }
    });
  const settled = await settleOnce(scope, runTimed);
  if ('failure' in settled) throw settled.failure;
  return settled.output;
}
