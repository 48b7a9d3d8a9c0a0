import { RunFailure } from './errors.ts';
import { asText, type JsonObject } from './json.ts';

const PLACEHOLDER = /\{([\p{L}_][\p{L}\p{N}_.-]*(?::[\p{L}_][\p{L}\p{N}_.-]*)*)(\?)?\}/gu;

/** Fills `{key}` and `{key?}` from the state, in one pass, so a value is never expanded again. */
export const fillTemplate = (template: string, state: JsonObject): string =>
  template.replace(PLACEHOLDER, (_, key: string, optional: string | undefined) => {
    if (Object.hasOwn(state, key)) return asText(state[key] ?? null);
    if (optional) return '';
    throw new RunFailure(
      'AGENT',
      `The system prompt needs the state key "${key}", which is not set. Save it, or write {${key}?} to make it optional.`,
    );
  });
