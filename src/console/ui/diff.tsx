import { parsePatch, type StructuredPatchHunk, structuredPatch } from 'diff';
import { FileDiff } from 'lucide-react';
import { useMemo } from 'react';
import type { Run } from '../../client/index.ts';
import { Disclosure } from './disclosure.tsx';
import { formatEnum } from './format.ts';
import { Scroller } from './scroller.tsx';
import { Value } from './value.tsx';

const MAX_DIFF_LINES = 2_000;

interface Line {
  readonly key: string;
  readonly kind: 'added' | 'removed' | 'same' | 'gap';
  readonly number: number | null;
  readonly text: string;
}

function linesOf(hunks: readonly StructuredPatchHunk[]): Line[] {
  return hunks.flatMap((hunk, hunkIndex) => {
    let { oldStart: before, newStart: after } = hunk;
    const lines = hunk.lines
      .filter((text) => !text.startsWith('\\'))
      .map((text, index): Line => {
        const key = `${hunkIndex}.${index}`;
        if (text.startsWith('+')) return { key, text, kind: 'added', number: after++ };
        if (text.startsWith('-')) return { key, text, kind: 'removed', number: before++ };
        before += 1;
        return { key, text, kind: 'same', number: after++ };
      });
    return hunkIndex === 0 ? lines : [{ key: `${hunkIndex}`, kind: 'gap', number: null, text: '⋯' }, ...lines];
  });
}

function parseLines(diff: string): Line[] {
  try {
    return linesOf(parsePatch(diff).flatMap((patch) => patch.hunks));
  } catch {
    // A diff that was cut short is still worth showing as text.
    return [];
  }
}

function Lines({ lines, fallback, numbered }: { lines: readonly Line[]; fallback: unknown; numbered: boolean }) {
  if (lines.length === 0 || lines.length > MAX_DIFF_LINES) return <Value value={fallback} />;
  return (
    <Scroller className="diff">
      <pre>
        {lines.map(({ key, kind, number, text }) => (
          <span key={key} className={kind} data-number={numbered ? (number ?? '') : undefined}>
            {text}
          </span>
        ))}
      </pre>
    </Scroller>
  );
}

/** A replacement within a file, whose line numbers are not known. */
export function Replacement({ before, after }: { before: string; after: string }) {
  const lines = useMemo(() => {
    const patch = structuredPatch('', '', `${before}\n`, `${after}\n`, '', '', { maxEditLength: MAX_DIFF_LINES });
    return linesOf(patch?.hunks ?? []);
  }, [before, after]);
  return <Lines lines={lines} fallback={{ before, after }} numbered={false} />;
}

function FileChange({ change, isOpen }: { change: Run['fileChanges'][number]; isOpen: boolean }) {
  const lines = useMemo(() => parseLines(change.diff ?? ''), [change.diff]);
  const count = (kind: Line['kind']) => lines.filter((line) => line.kind === kind).length;
  const summary = (
    <>
      <FileDiff />
      <span className="mono truncate grow">{change.path}</span>
      {change.kind !== 'MODIFIED' && <span className="muted">{formatEnum(change.kind)}</span>}
      {count('added') > 0 && (
        <span data-tone="success" className="toned">
          +{count('added')}
        </span>
      )}
      {count('removed') > 0 && (
        <span data-tone="danger" className="toned">
          −{count('removed')}
        </span>
      )}
    </>
  );
  return (
    <Disclosure className="boxed" summary={summary} startsOpen={isOpen}>
      <Lines lines={lines} fallback={change.diff ?? 'The file is binary, or too large to compare.'} numbered />
    </Disclosure>
  );
}

export const FileChanges = ({ changes }: { changes: Run['fileChanges'] }) =>
  changes.map((change) => <FileChange key={change.path} change={change} isOpen={changes.length <= 3} />);
