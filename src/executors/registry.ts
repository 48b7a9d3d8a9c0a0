import type { Agent } from '../config/agents/index.ts';
import { codingUnavailableReason } from '../config/agents/installed.ts';
import { type ExecutorType, isCodingExecutor } from '../domain/agent.ts';
import { type ExecutorCapabilities, traitsOf } from '../domain/executor-traits.ts';
import type { Execution, Executor, ExecutorContext } from './executor.ts';

/** Each is loaded on first use. The coding agents share one executor, because they share one pool of processes. */
const LOADERS = {
  model: async () => (await import('./model/index.ts')).createModelExecutor,
  code: async () => (await import('./code/index.ts')).createCodeExecutor,
  pipeline: async () => (await import('./pipeline/index.ts')).createPipelineExecutor,
  coding: async () => (await import('./coding/index.ts')).createCodingExecutor,
};
type Family = keyof typeof LOADERS;

export interface ExecutorStatus {
  readonly type: ExecutorType;
  readonly unavailableReason: string | null;
  readonly capabilities: ExecutorCapabilities;
}

/** A look-up that starts no program. */
export const statusOf = (type: ExecutorType, agent?: Agent): ExecutorStatus => ({
  type,
  unavailableReason: codingUnavailableReason(type, agent),
  capabilities: traitsOf(type).capabilities,
});

/** One executor that stands for all of them. */
export function createExecutors(context: ExecutorContext): Required<Executor> {
  const loaded = new Map<Family, Promise<Executor>>();

  function executorFor(type: ExecutorType): Promise<Executor> {
    const family = (isCodingExecutor(type) ? 'coding' : type) as Family;
    const executor = loaded.get(family) ?? LOADERS[family]().then((create) => create(context) as Executor);
    loaded.set(family, executor);
    return executor;
  }

  async function forEachLoaded(act: (executor: Executor) => Promise<void> | undefined): Promise<void> {
    await Promise.all([...loaded.values()].map(async (executor) => act(await executor)));
  }

  return {
    execute: async (execution: Execution) => (await executorFor(execution.agent.executor)).execute(execution),
    release: (sessionId) => forEachLoaded((executor) => executor.release?.(sessionId)),
    stop: () => forEachLoaded((executor) => executor.stop?.()),
  };
}
