import type { ExecutorCapabilities } from '../domain/executor-traits.ts';
import type { ExecutorStatus } from '../executors/registry.ts';
import type { AgentSummary } from '../services/agents.ts';
import { builder } from './common/builder.ts';
import { ExecutorTypeEnum } from './common/enums.ts';

const Agent = builder.objectRef<AgentSummary>('Agent').implement({
  description: 'A named definition from the configuration. Any agent can hold a session or run as a task.',
  fields: (t) => ({
    name: t.exposeString('name', { description: 'Pass it as `agent` to spawnSession or dispatchTask.' }),
    description: t.exposeString('description', { nullable: true, description: 'What its configuration says of it.' }),
    executorType: t.expose('executor', { type: ExecutorTypeEnum, description: 'What runs it.' }),
    model: t.exposeString('model', { nullable: true, description: 'Its model, as provider/model.' }),
  }),
});

const Capabilities = builder.objectRef<ExecutorCapabilities>('ExecutorCapabilities').implement({
  description: 'What an executor can do.',
  fields: (t) => ({
    resume: t.exposeBoolean('resume', { description: 'A session keeps its context across a restart.' }),
    approvals: t.exposeBoolean('approvals', { description: 'Its tool calls can await an approval.' }),
    cost: t.exposeBoolean('cost', { description: 'Its token counts are exact.' }),
    systemPrompt: t.exposeBoolean('systemPrompt', { description: 'It takes a system prompt.' }),
  }),
});

const Executor = builder.objectRef<ExecutorStatus>('Executor').implement({
  description: 'A way to run agents.',
  fields: (t) => ({
    type: t.expose('type', { type: ExecutorTypeEnum, description: 'Which one it is.' }),
    available: t.boolean({
      description: 'Its program is installed.',
      resolve: ({ unavailableReason }) => unavailableReason === null,
    }),
    unavailableReason: t.exposeString('unavailableReason', {
      nullable: true,
      description: 'What is missing and how to get it.',
    }),
    capabilities: t.expose('capabilities', { type: Capabilities, description: 'What it can do.' }),
  }),
});

builder.queryFields((t) => ({
  agents: t.field({
    description: 'The agents that the token may use.',
    type: [Agent],
    resolve: (_, _args, { services, viewer }) => services.agents.list(viewer),
  }),
  executors: t.field({
    description: 'Every executor, and whether it works on this server.',
    type: [Executor],
    resolve: (_, _args, { services, viewer }) => services.agents.executors(viewer),
  }),
}));
