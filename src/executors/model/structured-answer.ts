import { checkValue, type ValueSchema } from '../../config/value-schema.ts';
import { RunFailure } from '../../domain/errors.ts';
import type { Json } from '../../domain/json.ts';
import { jsonIn, toJson } from '../code/to-json.ts';

export async function readStructuredAnswer(schema: ValueSchema, text: string): Promise<Json> {
  const answer = jsonIn(text);
  if (answer === undefined) {
    throw new RunFailure('PROVIDER', "The model's answer is not JSON, which the agent's outputSchema needs.");
  }
  const checked = await checkValue(schema, answer);
  if ('value' in checked) return toJson(checked.value);
  throw new RunFailure('PROVIDER', `The model's answer does not fit the agent's outputSchema: ${checked.problem}`);
}
