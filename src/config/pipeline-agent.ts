import { z } from 'zod';
import { anyAgent } from './agent-options.ts';

export const pipelineAgent = z.strictObject({ executor: z.literal('pipeline'), ...anyAgent, pipeline: z.unknown() });
