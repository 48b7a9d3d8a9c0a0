import { Refusal } from './errors.ts';
import { isDeeperThan, type Json } from './json.ts';

/** The configured limits that the rules enforce. */
export type RuleLimits = Readonly<
  Record<
    | 'promptBytes'
    | 'answerBytes'
    | 'metadataBytes'
    | 'stateValueBytes'
    | 'stateBytes'
    | 'stateKeys'
    | 'jsonDepth'
    | 'queuedRunsPerThread'
    | 'sessionsPerThread'
    | 'stepDepth',
    number
  >
>;

export const MAX_NAME_LENGTH = 200;
/** Leaves room for a task's name and its `:result`. */
export const MAX_KEY_LENGTH = 256;

export const byteLength = (text: string): number => Buffer.byteLength(text);

export function checkLimit<Name extends string>(
  limits: Readonly<Record<Name, number>>,
  name: Name,
  actual: number,
  subject: string,
  field?: string,
): void {
  if (actual <= limits[name]) return;
  throw new Refusal('LIMIT_EXCEEDED', `${subject} would be ${actual}, and limits.${name} is ${limits[name]}.`, field);
}

export function checkName(name: string | null | undefined, field: string, maxLength = MAX_NAME_LENGTH): void {
  if (name == null) return;
  if (name.trim() === '') throw new Refusal('INVALID_INPUT', `A name in "${field}" is blank.`, field);
  if (name.length > maxLength) {
    throw new Refusal('LIMIT_EXCEEDED', `A name in "${field}" is longer than ${maxLength} characters.`, field);
  }
}

/** For in-process callers and agents' own code, which have no schema in front of them. */
export function checkWord(word: string | null | undefined, words: readonly string[], field: string): void {
  if (word == null || words.includes(word)) return;
  throw new Refusal('INVALID_INPUT', `"${field}" must be one of ${words.join(', ')}.`, field);
}

export function checkText(limits: RuleLimits, text: string | null | undefined, field: string): void {
  if (text != null) checkLimit(limits, 'promptBytes', byteLength(text), `The size of "${field}" in bytes`, field);
}

/** Returns the value's size in bytes. */
export function checkJson(
  limits: RuleLimits,
  name: 'metadataBytes' | 'stateValueBytes',
  value: Json,
  subject: string,
  field?: string,
): number {
  if (isDeeperThan(value, limits.jsonDepth)) {
    throw new Refusal('LIMIT_EXCEEDED', `${subject} nests deeper than limits.jsonDepth, ${limits.jsonDepth}.`, field);
  }
  const bytes = byteLength(JSON.stringify(value));
  checkLimit(limits, name, bytes, `The size in bytes of ${subject}`, field);
  return bytes;
}

/** Cuts text to a number of UTF-16 code units, but never inside a surrogate pair. */
export const shorten = (text: string, length: number): string =>
  text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
