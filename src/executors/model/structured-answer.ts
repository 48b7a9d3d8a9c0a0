import { checkValue, type ValueSchema } from '../../config/value-schema.ts';
import { RunFailure } from '../../domain/errors.ts';
import type { Json } from '../../domain/json.ts';
import { toJson } from '../code/to-json.ts';

/** A server that cannot enforce a schema lets its model wrap the JSON in a Markdown fence. */
const FENCED = /^```(?:json)?(.*)```$/is;

function parse(text: string): unknown {
  try {
    return JSON.parse(FENCED.exec(text)?.[1] ?? text);
  } catch {
    throw new RunFailure('PROVIDER', "The model's answer is not JSON, which the agent's outputSchema needs.");
  }
}

export async function readStructuredAnswer(schema: ValueSchema, text: string): Promise<Json> {
  const checked = await checkValue(schema, parse(text.trim()));
  if ('value' in checked) return toJson(checked.value);
  throw new RunFailure('PROVIDER', `The model's answer does not fit the agent's outputSchema: ${checked.problem}`);
}
