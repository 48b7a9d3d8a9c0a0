import type { Json } from '../../domain/json.ts';

/** A value from users' code, as JSON would carry it. Throws for a cycle or a BigInt. */
export const toJson = (value: unknown): Json => JSON.parse(JSON.stringify(value) ?? 'null');

/** A model that is not held to a schema likes to wrap its JSON in a Markdown fence. */
const FENCED = /^```(?:json)?(.*)```$/is;

/** The JSON that an agent's answer consists of, or undefined if it is other text. */
export function jsonIn(answer: string): Json | undefined {
  try {
    return JSON.parse(FENCED.exec(answer.trim())?.[1] ?? answer);
  } catch {
    return undefined;
  }
}
