import { z } from 'zod';

/** The configuration's `cors` section. */
export const cors = z.strictObject({ origins: z.array(z.string()).default([]) });

/** The configuration's `jwt` section. */
export const jwt = z.strictObject({});
