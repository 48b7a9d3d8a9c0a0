import type { Message } from '../records/message.ts';
import type { Run } from '../records/run.ts';
import type { Session } from '../records/session.ts';
import type { ToolCall } from '../records/tool-call.ts';
import { type Changes, type Draft, type Head, NO_RECORDS } from './draft.ts';

/** A finished draft: the rows to write, and the head that stands once they are written. */
export interface Commit {
  readonly head: Head;
  readonly changes: Changes;
  readonly sessions: readonly Session[];
  readonly runs: readonly Run[];
  readonly messages: readonly Message[];
  readonly toolCalls: readonly ToolCall[];
}

function keep<Record>(table: ReadonlyMap<string, Record>, matches: (record: Record) => boolean) {
  let kept: Map<string, Record> | undefined;
  for (const [id, record] of table) if (matches(record)) kept = (kept ?? new Map()).set(id, record);
  return kept ?? NO_RECORDS;
}

export function toCommit(draft: Draft): Commit {
  const { changes, thread } = draft;
  const unsaved = <Record extends { id: string }>(table: ReadonlyMap<string, Record>) =>
    [...table.values()].filter((record) => changes.unsavedIds.has(record.id));
  const asOfNow = <Record extends Run | Message>(record: Record): Record => ({
    ...record,
    savedThrough: thread.lastSequence,
  });
  const streaming = keep(draft.messages, (message) => message.streaming);
  return {
    head: {
      thread: {
        ...thread,
        revision: thread.revision + 1,
        activeAt: changes.isActivity ? (changes.activeAt ?? draft.now) : thread.activeAt,
      },
      sessions: draft.sessions,
      runs: keep(draft.runs, (run) => run.phase !== 'closed'),
      messages: streaming,
      toolCalls: keep(draft.toolCalls, (call) => streaming.has(call.messageId)),
      state: draft.state,
    },
    changes,
    sessions: unsaved(draft.sessions),
    runs: unsaved(draft.runs).map(asOfNow),
    messages: unsaved(draft.messages).map(asOfNow),
    toolCalls: unsaved(draft.toolCalls),
  };
}

/** What other processes need to hear of a commit. It is a hint: they read the facts from the store. */
export interface Notice {
  readonly tenant: string;
  readonly threadId: string;
  readonly ownerId: string | null;
  readonly lastSequence: number;
  readonly isActivity: boolean;
  readonly signalsWorker: boolean;
  readonly threadDeleted: boolean;
  readonly releasedSessionIds: readonly string[];
}

export const noticeOf = ({ head: { thread }, changes }: Commit): Notice => ({
  tenant: thread.tenant,
  threadId: thread.id,
  ownerId: thread.ownerId,
  lastSequence: thread.lastSequence,
  isActivity: changes.isActivity,
  signalsWorker: changes.signalsWorker,
  threadDeleted: changes.threadDeleted,
  releasedSessionIds: changes.releasedSessionIds,
});
