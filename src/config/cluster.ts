import { z } from 'zod';
import { seconds } from './values.ts';

/** The configuration's `cluster` section, which applies on PostgreSQL. */
export const cluster = z.strictObject({
  /** How long a run waits for the worker that has its session's folder. */
  pinnedWaitSeconds: seconds.default(60),
});
