import type { Head } from '../domain/rules/draft.ts';

/** Roughly the memory that a value holds, for bounding caches. It never copies text. */
export function weightOf(value: unknown): number {
  if (typeof value === 'string') return 16 + value.length;
  if (typeof value !== 'object' || value === null) return 8;
  let weight = 32;
  for (const key in value) weight += weightOf(value[key as keyof typeof value]);
  return weight;
}

/** Weighed on every commit, so it counts the state, which can be large and stays, and takes the rest as small. */
export function weightOfHead({ state, sessions, runs }: Head): number {
  let weight = 2048 * (1 + sessions.size + runs.size);
  for (const entry of state.values()) weight += 256 + entry.bytes;
  return weight;
}
