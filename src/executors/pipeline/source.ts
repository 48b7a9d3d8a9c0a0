import type { Condition, Source } from '../../config/agents/pipeline.ts';
import { asText, type Json } from '../../domain/json.ts';
import { jsonIn } from '../code/to-json.ts';
import { type PipelineScope, runPart } from './scope.ts';

/** An agent with no output schema gives its JSON as text. Other text stays as it is. */
export function structured(value: Json): Json {
  if (typeof value !== 'string') return value;
  const parsed = jsonIn(value);
  return parsed === undefined ? value : parsed;
}

const member = (value: Json, key: string): Json =>
  typeof value === 'object' && value !== null && Object.hasOwn(value, key) ? Reflect.get(value, key) : null;

const fieldOf = (value: Json, field: string | undefined): Json =>
  field === undefined ? value : field.split('.').reduce(member, structured(value));

/**
 * What `interpret` makes of a source's value, which is null when it is missing. The state may have moved on by the
 * time of a restart, so a decision made from it is stored.
 */
export async function decideFrom<Decision extends Json>(
  scope: PipelineScope,
  { state, step, field }: Source,
  input: Json,
  interpret: (value: Json) => Decision,
): Promise<Decision> {
  const { execution } = scope;
  const decide = (value: Json): Decision => interpret(fieldOf(value, field));
  if (state === undefined) return decide(step === undefined ? input : await runPart(scope, 'source', step, input));
  return execution.memo(`${scope.key}#source`, async () => decide(member(await execution.readState(), state)));
}

/** A model that is asked for one word may say `"Billing."`. */
function bareWord(value: Json): string {
  const text = asText(value).trim().toLowerCase();
  return /^["'`*]{0,3}(.*?)[.!"'`*]{0,4}$/s.exec(text)?.[1] ?? text;
}

export const isSameWord = (a: Json, b: Json): boolean => bareWord(a) === bareWord(b);

export function holds({ equals }: Condition, value: Json): boolean {
  if (equals !== undefined) return isSameWord(value, equals);
  return !['', 'null', 'false', '0', '[]', '{}'].includes(bareWord(value));
}

export const excerpt = (value: Json): string => JSON.stringify(asText(value).slice(0, 100));
