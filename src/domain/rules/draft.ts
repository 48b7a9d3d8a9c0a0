import type { Trigger } from '../agent.ts';
import type { CallerFacts } from '../caller-facts.ts';
import type { EventBody, ThreadEvent } from '../events.ts';
import type { LedgerEntry } from '../ledger/cost.ts';
import type { Message } from '../records/message.ts';
import type { ModelCall } from '../records/model-call.ts';
import type { Run, RunFields } from '../records/run.ts';
import type { ScheduleChange } from '../records/schedule.ts';
import type { Session } from '../records/session.ts';
import type { Checkpoint, StateEntry } from '../records/state.ts';
import type { Receipt, Thread } from '../records/thread.ts';
import type { ToolCall } from '../records/tool-call.ts';
import type { Policy } from './policy.ts';

/** The part of a thread that rules decide on. It does not grow with the conversation. */
export interface Head {
  readonly thread: Thread;
  readonly sessions: ReadonlyMap<string, Session>;
  /** Unfinished runs in order of arrival, with the messages that they are writing and those messages' tool calls. */
  readonly runs: ReadonlyMap<string, Run>;
  readonly messages: ReadonlyMap<string, Message>;
  readonly toolCalls: ReadonlyMap<string, ToolCall>;
  readonly state: ReadonlyMap<string, StateEntry>;
}

/** Most of the heads in memory are idle, and share this. */
export const NO_RECORDS: ReadonlyMap<string, never> = new Map<string, never>();

export const emptyHead = (thread: Thread): Head => ({
  thread,
  sessions: NO_RECORDS,
  runs: NO_RECORDS,
  messages: NO_RECORDS,
  toolCalls: NO_RECORDS,
  state: NO_RECORDS,
});

/** A task that a rule wants dispatched once it is done. */
export interface FollowUp extends Trigger, Partial<CallerFacts> {
  readonly input: string;
  readonly triggeredById: string | null;
  readonly depth: number;
}

/** What a rewind takes away. */
export interface Erased {
  readonly messageIds: readonly string[];
  readonly toolCallIds: readonly string[];
  /** These stay in the ledger, with no content. */
  readonly runIds: readonly string[];
  /** The checkpoints after this version count messages that are gone. */
  readonly afterVersion: number;
}

/** What a commit must write, and whom it must tell. */
export class Changes {
  readonly unsavedIds = new Set<string>();
  readonly events: ThreadEvent[] = [];
  readonly checkpoints: Checkpoint[] = [];
  readonly stateEntries = new Map<string, StateEntry>();
  readonly ledger: LedgerEntry[] = [];
  readonly schedules: ScheduleChange[] = [];
  readonly modelCalls = new Map<string, ModelCall>();
  readonly receipts: Receipt[] = [];
  /** Checkpoints up to `version` go, and so do values that ended by `until`. */
  erasedState: { readonly version: number; readonly until: number } | null = null;
  /** Events up to the thread's `prunedThrough` go. */
  eventsPruned = false;
  rewound: Erased | null = null;
  threadDeleted = false;
  /** Something happened besides streamed text. */
  isActivity = false;
  /** An import dates the thread's activity by its last message, and not by the commit. */
  activeAt: number | null = null;
  /** A worker has to look: a stop was requested, a budget was set, or an approval was asked for or answered. */
  signalsWorker = false;
  readonly admittedRunIds: string[] = [];
  /** Steps are left out. */
  readonly closedRunIds: string[] = [];
  readonly releasedSessionIds: string[] = [];
}

/** A working copy of a head. Rules change it, and the store commits all of the changes or none. */
export class Draft implements Head {
  thread: Thread;
  readonly sessions: Map<string, Session>;
  readonly runs: Map<string, Run>;
  readonly messages: Map<string, Message>;
  readonly toolCalls: Map<string, ToolCall>;
  state: ReadonlyMap<string, StateEntry>;
  readonly changes = new Changes();
  readonly followUps: FollowUp[] = [];
  /** Counts edits, so that the writer can tell whether a rule that threw had begun. */
  edits = 0;

  constructor(
    head: Head,
    readonly policy: Policy,
    readonly now: number,
  ) {
    this.thread = head.thread;
    this.sessions = new Map(head.sessions);
    this.runs = new Map(head.runs);
    this.messages = new Map(head.messages);
    this.toolCalls = new Map(head.toolCalls);
    this.state = head.state;
  }

  /** The fields that every row of the thread carries. */
  get ownership(): Pick<Session, 'tenant' | 'threadId' | 'ownerId'> {
    return { tenant: this.thread.tenant, threadId: this.thread.id, ownerId: this.thread.ownerId };
  }

  get openSession(): Session | undefined {
    return this.sessions.get(this.thread.openSessionId ?? '');
  }

  sessionOf(run: Run): Session | undefined {
    return this.sessions.get(run.sessionId ?? '');
  }

  run(id: string): Run {
    const run = this.runs.get(id);
    if (!run) throw new Error(`Run ${id} is not in its thread's head.`);
    return run;
  }

  liveRuns(matches: (run: Run) => boolean = () => true): Run[] {
    return [...this.runs.values()].filter((run) => run.phase !== 'closed' && matches(run));
  }

  /** The run, its parent, and so on up. */
  lineage(id: string): Run[] {
    const run = this.run(id);
    return run.parentId ? [run, ...this.lineage(run.parentId)] : [run];
  }

  toolCallsOf(runId: string): ToolCall[] {
    return [...this.toolCalls.values()].filter((call) => call.runId === runId);
  }

  updateThread(patch: Partial<Thread>): Thread {
    this.edits += 1;
    this.changes.isActivity = true;
    this.thread = { ...this.thread, ...patch };
    return this.thread;
  }

  put<Record extends { id: string }>(table: Map<string, Record>, record: Record): Record {
    this.edits += 1;
    table.set(record.id, record);
    this.changes.unsavedIds.add(record.id);
    return record;
  }

  updateRun(id: string, patch: RunFields): Run {
    return this.put(this.runs, { ...this.run(id), ...patch } as Run);
  }

  /** Appends to the thread's log. Text alone does not make the run's row worth rewriting. */
  emit(body: EventBody, runId: string | null, hidden = false): void {
    const run = runId === null ? undefined : this.run(runId);
    const { tenant, id: threadId, lastSequence } = this.thread;
    const sequence = lastSequence + 1;
    const isContent = body.type === 'text' || body.type === 'message';
    this.edits += 1;
    this.thread = { ...this.thread, lastSequence: sequence };
    this.changes.events.push({
      ...body,
      tenant,
      threadId,
      sequence,
      runId,
      background: isContent && (run?.kind === 'TASK' || run?.kind === 'STEP'),
      // A state key is hidden by its own name, whoever wrote it.
      hidden: hidden || (body.type !== 'state' && run?.hidden === true),
      createdAt: this.now,
    });
    if (run) this.runs.set(run.id, { ...run, eventCount: run.eventCount + 1 });
    if (body.type === 'text') return;
    this.changes.isActivity = true;
    if (run) this.changes.unsavedIds.add(run.id);
  }
}
