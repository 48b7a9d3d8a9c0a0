import type { Agent } from '../config/agents.ts';
import { EXECUTOR_TYPES, isOpenTo } from '../domain/agent.ts';
import type { Viewer } from '../domain/viewer.ts';
import { type ExecutorStatus, statusOf } from '../executors/registry.ts';
import type { Parts } from './parts.ts';

export type AgentSummary = Pick<Agent, 'name' | 'description' | 'executor' | 'model'>;

export function createAgentService({ config }: Parts) {
  return {
    list: ({ tenant }: Viewer): AgentSummary[] =>
      [...config.agents.values()]
        .filter((agent) => isOpenTo(agent, tenant))
        .map(({ name, description, executor, model }) => ({ name, description, executor, model })),

    executors: (_viewer: Viewer): ExecutorStatus[] => EXECUTOR_TYPES.map((type) => statusOf(type)),
  };
}
