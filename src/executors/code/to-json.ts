import type { Json } from '../../domain/json.ts';

/** A value from users' code, as JSON would carry it. Throws for a cycle or a BigInt. */
export const toJson = (value: unknown): Json => JSON.parse(JSON.stringify(value) ?? 'null');
