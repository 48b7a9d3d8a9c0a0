import { fromMarkdown } from 'mdast-util-from-markdown';

const SHORT_TAIL_CHARACTERS = 1_000;

/** A link's or a footnote's definition reaches across the whole text. */
const DEFINITION = /^[\s>*+\-\d.)]{0,12}\[[^\]\n]{1,999}\]:/m;

/**
 * Cuts a growing text into pieces that render alike apart and together. All but the last piece of `earlier` are
 * kept, so each delta costs a parse of the tail only.
 */
export function growPieces(earlier: readonly string[], text: string): string[] {
  const settled = earlier.slice(0, -1);
  const head = settled.join('');
  if (!text.startsWith(head) || DEFINITION.test(text)) return [text];
  const tail = text.slice(head.length);
  if (tail.length < SHORT_TAIL_CHARACTERS) return [...settled, tail];

  // The last block may yet turn out to belong to the one before it, such as a list's next item.
  const cut = fromMarkdown(tail)
    .children.slice(1, -1)
    .map((block) => block.position?.start.offset ?? 0)
    .findLast((offset) => tail.endsWith('\n\n', offset));
  return cut ? [...settled, tail.slice(0, cut), tail.slice(cut)] : [...settled, tail];
}
