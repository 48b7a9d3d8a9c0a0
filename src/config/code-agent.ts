import { z } from 'zod';
import { anyAgent } from './agent-options.ts';
import { callback } from './values.ts';

export const codeAgent = z.strictObject({
  executor: z.literal('code'),
  ...anyAgent,
  idempotent: z.boolean().default(false),
  run: callback<(context: unknown) => unknown>(),
});
