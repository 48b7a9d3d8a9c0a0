import { z } from 'zod';
import { count, seconds } from './values.ts';

/** The configuration's `cluster` section, which applies on PostgreSQL. */
export const cluster = z.strictObject({
  /** How many turns and tasks one process executes at once. */
  workerConcurrency: count.default(1000),
  /** The size of one process's pool for reads. */
  readConnections: count.default(8),
  /** How long a run waits for the worker that has its session's folder. */
  pinnedWaitSeconds: seconds.default(60),
});
