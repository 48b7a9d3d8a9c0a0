import { z } from 'zod';

/** The configuration's `providers` section. */
export const providers = z.record(z.string(), z.unknown());
