import introspection from './generated/possible-types.ts';

/** The members of each union and interface, which normalised caches need to match fragments. */
export const possibleTypes: Record<string, string[]> = introspection.possibleTypes;
