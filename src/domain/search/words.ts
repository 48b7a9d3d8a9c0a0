import { failedTaskIn } from '../conversation.ts';
import type { Message } from '../records/message.ts';

// Both databases index these words as they are, so a search finds the same messages on either.

/** Search reads this many characters of a message. */
const MAX_TEXT_LENGTH = 1 << 20;
/** The most characters in a message's distinct words. PostgreSQL takes 1 MB for each row of the index. */
const MAX_WORDS_LENGTH = 200_000;
const MAX_WORD_LENGTH = 64;

/** Accents, the optional vowel signs of Hebrew and Arabic, and characters that do not show. */
const IGNORED =
  /[\u0300-\u036f]|[\u0591-\u05bd]|\u05bf|\u05c1|\u05c2|\u05c7|[\u064b-\u065f]|\u0670|\u0640|\u00ad|\u200c|\u200d|[\ufe00-\ufe0f]/g;
/** Letters that Unicode does not take apart into a plain letter and an accent. */
const PLAIN_LETTERS: Record<string, string> = { ß: 'ss', ς: 'σ', ı: 'i', ø: 'o', ł: 'l', đ: 'd', æ: 'ae', œ: 'oe' };
const SPECIAL_LETTER = new RegExp(`[${Object.keys(PLAIN_LETTERS).join('')}]`, 'g');

/** Korean has spaces, but joins its particles to the word before them. */
const UNSPACED_SCRIPTS = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar'];
const UNSPACED = `[ー${UNSPACED_SCRIPTS.map((script) => `\\p{Script=${script}}`).join('')}]`;
const LETTER = '[\\p{L}\\p{N}\\p{M}]';
const RUN = new RegExp(`[${UNSPACED}&&${LETTER}]+|[${LETTER}--${UNSPACED}]+`, 'gv');
const IS_UNSPACED = new RegExp(`^${UNSPACED}`, 'v');

const fold = (text: string): string =>
  text
    .normalize('NFKD')
    .toLowerCase()
    .replace(IGNORED, '')
    .replace(SPECIAL_LETTER, (letter) => PLAIN_LETTERS[letter] ?? letter)
    .normalize('NFC');

/** Every stretch of `size` neighbouring characters. */
const stretchesOf = (characters: readonly string[], size: number): string[] =>
  characters.slice(size - 1).map((_, at) => characters.slice(at, at + size).join(''));

function* wordsIn(text: string, splitUnspaced: (characters: string[]) => string[]): Generator<string> {
  for (const run of fold(text).match(RUN) ?? []) {
    if (IS_UNSPACED.test(run)) yield* splitUnspaced([...run]);
    else yield run.length > MAX_WORD_LENGTH ? [...run].slice(0, MAX_WORD_LENGTH).join('') : run;
  }
}

/** Where a script does not show where words end, each character and each pair of neighbours counts as one. */
export function wordsToIndex(text: string): Set<string> {
  const words = new Set<string>();
  let length = 0;
  for (const word of wordsIn(text.slice(0, MAX_TEXT_LENGTH), (run) => [...run, ...stretchesOf(run, 2)])) {
    if (words.has(word)) continue;
    length += word.length;
    if (length > MAX_WORDS_LENGTH) break;
    words.add(word);
  }
  return words;
}

export const wordsToFind = (text: string): string[] => [
  ...new Set(wordsIn(text, (run) => stretchesOf(run, Math.min(run.length, 2)))),
];

export const isSearchable = ({ position, hidden, streaming }: Message): boolean =>
  position !== null && !hidden && !streaming;

/**
 * A task's outcome stands between two lines of markup, which are for the model. The cause of a failure is left out,
 * because an end user may not see it, and could try words against it.
 */
export function searchableTextOf({ role, parts }: Message): string {
  const text = parts.map((part) => (part.type === 'text' && part.channel === 'ANSWER' ? part.text : '')).join(' ');
  if (role !== 'TASK') return text;
  return failedTaskIn(text) === null ? text.slice(text.indexOf('\n'), text.lastIndexOf('\n')) : '';
}
