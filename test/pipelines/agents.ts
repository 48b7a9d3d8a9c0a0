import { once } from 'node:events';
import type { Pipeline } from '../../src/index.ts';
import { startAssistant } from '../models/assistant.ts';
import type { Run } from '../models/driver.ts';
import type { Script } from '../support/scripted-model.ts';

export const code = (run, options = {}) => ({ executor: 'code', run, ...options });

export const AGENTS = {
  upper: code(({ input }) => input.toUpperCase()),
  exclaim: code(({ input }) => `${input}!`),
  increment: code(({ input }) => Number(input) + 1),
  fail: code(() => Promise.reject(new Error('It broke.'))),
  hang: code(({ signal }) => once(signal, 'abort')),
};

export const outline = ({ steps }: Run) => steps.map(({ agentName, status }) => `${agentName} ${status}`);

/** A server with the pipeline `flow`, the agents above, and the model agent `assistant`. */
export const startPipeline = (pipeline: Pipeline, agents = {}, script: Script = () => 'Hello.', config = {}) =>
  startAssistant(script, {}, { agents: { ...AGENTS, flow: { executor: 'pipeline', pipeline }, ...agents }, config });
