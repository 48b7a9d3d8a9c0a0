import { setMaxListeners } from 'node:events';
import type { Pipeline } from '../../config/agents/pipeline.ts';
import { type RunErrorCode, RunFailure } from '../../domain/errors.ts';
import type { Json } from '../../domain/json.ts';
import type { Execution } from '../executor.ts';

/** One place in a running pipeline. */
export interface PipelineScope {
  readonly execution: Execution;
  /** The same after a restart, which is how finished steps and past decisions are found again. */
  readonly key: string;
  readonly signal: AbortSignal;
  readonly evaluate: (scope: PipelineScope, pipeline: Pipeline, input: Json) => Promise<Json>;
}

export const within = (scope: PipelineScope, name: string | number): PipelineScope => ({
  ...scope,
  key: `${scope.key}/${name}`,
});

export const runPart = (scope: PipelineScope, name: string | number, pipeline: Pipeline, input: Json): Promise<Json> =>
  scope.evaluate(within(scope, name), pipeline, input);

/** Runs work in a scope that it can cancel without canceling what surrounds it. */
export async function cancelable<Result>(
  scope: PipelineScope,
  work: (inner: PipelineScope, cancel: () => void) => Promise<Result>,
): Promise<Result> {
  scope.signal.throwIfAborted();
  const controller = new AbortController();
  const cancel = (): void => controller.abort(scope.signal.reason);
  setMaxListeners(0, controller.signal);
  scope.signal.addEventListener('abort', cancel);
  try {
    return await work({ ...scope, signal: controller.signal }, cancel);
  } finally {
    scope.signal.removeEventListener('abort', cancel);
  }
}

/** A failure of the work itself, as opposed to its being stopped from outside. */
export const isOwnFailure = (scope: PipelineScope, error: unknown): error is RunFailure =>
  error instanceof RunFailure && !scope.signal.aborted;

type Failure = { code: RunErrorCode; message: string };

/** Stores a failure, so that a restart cannot turn one that was acted on into a success. A success is in its steps. */
export async function settleOnce(
  scope: PipelineScope,
  work: () => Promise<Json>,
): Promise<{ output: Json } | { failure: RunFailure }> {
  let output: Json = null;
  const failure = await scope.execution.memo<Failure | null>(`${scope.key}#failure`, async () => {
    try {
      output = await work();
      return null;
    } catch (error) {
      if (isOwnFailure(scope, error)) return { code: error.code, message: error.message };
      throw error;
    }
  });
  return failure ? { failure: new RunFailure(failure.code, failure.message) } : { output };
}
