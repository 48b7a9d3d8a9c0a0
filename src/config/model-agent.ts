import { z } from 'zod';
import { agentOption, anyAgent } from './agent-options.ts';
import { modelId } from './values.ts';

export const modelAgent = z.strictObject({
  executor: z.literal('model'),
  ...anyAgent,
  ...agentOption,
  fallbacks: z.array(modelId).default([]),
});
