import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, Refusal } from '../../domain/errors.ts';
import type { Log } from '../../domain/log.ts';
import type { Commit } from '../../domain/rules/commit.ts';
import type { Draft } from '../../domain/rules/draft.ts';
import type { Policy } from '../../domain/rules/policy.ts';
import type { NewThread } from '../../domain/rules/threads/lifecycle.ts';
import {
  CommitUnknown,
  type Database,
  DatabaseUnavailable,
  DiskFailed,
  WriteFailed,
  WriteRejected,
} from '../database.ts';
import { inChunks } from '../read/bounds/pieces.ts';
import { type BatchContext, type BatchOutcome, byThread, type Command, type WriterHooks, writeBatch } from './batch.ts';
import { BusyThreads } from './busy-threads.ts';
import type { HeadCache } from './head-cache.ts';
import { NewConnections } from './new-connections.ts';
import { finishPurge } from './purge.ts';

export type { WriterHooks };

export interface ThreadScope {
  readonly tenant: string;
  readonly threadId: string;
}

/** It may be run more than once before it commits, so it must do nothing but change the draft. */
export type Rule<Result> = (draft: Draft) => Result;

export type TransactionListener = (transaction: { readonly seconds: number; readonly failed: boolean }) => void;

const MAX_BATCH = 2000;
/** Most of a small commit's cost is fixed, so a busy server puts one off for this long while more commands come. */
const GATHER_MS = 5;

/** Callers repeat a write that failed, so one that may have been committed, or never can be, keeps its own name. */
const toWriteError = (cause: unknown): Error =>
  cause instanceof WriteFailed || cause instanceof CommitUnknown || cause instanceof WriteRejected
    ? cause
    : new WriteFailed(messageOf(cause), { cause });

/** A disk that is nearly full may still take the small commits of a batch. */
const failsEveryPart = (cause: unknown): boolean =>
  cause instanceof CommitUnknown || (cause instanceof DatabaseUnavailable && !(cause instanceof DiskFailed));

/** Applies commands to their threads, and commits all that are pending in one transaction. */
export class Writer {
  /** How many commands were tried again, after their batch failed or their thread was locked. */
  retries = 0;
  readonly #context: BatchContext;
  readonly #pending: Command[] = [];
  readonly #busy = new BusyThreads((commands) => this.#putFirst(commands));
  readonly #connections = new NewConnections();
  readonly #listeners: TransactionListener[] = [];
  #draining: Promise<void> | null = null;

  constructor(
    database: Database,
    heads: HeadCache,
    readonly policy: Policy,
    hooks: WriterHooks,
    private readonly log: Log,
  ) {
    this.#context = { database, heads, policy, hooks };
  }

  get pendingCommands(): number {
    return this.#pending.length;
  }

  /** Resolves after the commit. If the thread is not the given tenant's, or the rule throws, nothing is written. */
  apply<Result>({ tenant, threadId }: ThreadScope, rule: Rule<Result>): Promise<Result> {
    return this.#submit({ tenant, threadId, creates: null, rule });
  }

  create<Result>(thread: NewThread, rule: Rule<Result>): Promise<Result> {
    return this.#submit({ tenant: thread.tenant, threadId: thread.id, creates: thread, rule });
  }

  /**
   * For upkeep that is repeated anyway. It goes in pieces, and passes over a thread that is locked or gone. If some
   * writes fail, it still tries the rest, and then rejects.
   */
  async applyToEach<Scope extends ThreadScope>(
    scopes: readonly Scope[],
    rule: (draft: Draft, scope: Scope) => unknown,
  ): Promise<void> {
    let failure: unknown;
    const applyTo = (scope: Scope) => {
      const { tenant, threadId } = scope;
      const command = { tenant, threadId, creates: null, skipsBusyThread: true };
      return this.#submit({ ...command, rule: (draft) => rule(draft, scope) }).catch((error) => {
        if (!(error instanceof Refusal)) failure ??= error;
      });
    };
    for (const piece of inChunks(scopes)) await Promise.all(piece.map(applyTo));
    if (failure) throw failure;
  }

  /** Hears of each transaction that wrote something or failed. */
  onTransaction(listener: TransactionListener): void {
    this.#listeners.push(listener);
  }

  async idle(): Promise<void> {
    while (this.#draining || !this.#busy.isEmpty) await (this.#draining ?? sleep(10));
  }

  close(): void {
    this.#connections.stopWatching();
  }

  #submit<Result>(command: Omit<Command, 'resolve' | 'reject'>): Promise<Result> {
    return new Promise<unknown>((resolve, reject) => {
      this.#pending.push({ ...command, resolve, reject });
      this.#draining ??= this.#drain();
    }) as Promise<Result>;
  }

  #putFirst(commands: readonly Command[]): void {
    this.#pending.unshift(...commands);
    this.#draining ??= this.#drain();
  }

  async #drain(): Promise<void> {
    while (this.#pending.length > 0) {
      await this.#gather();
      await this.#commitOrSplit(this.#pending.splice(0, MAX_BATCH));
    }
    this.#draining = null;
  }

  /** Whatever arrives meanwhile shares the commit. It never waits idly: a turn that brings nothing is the last. */
  async #gather(): Promise<void> {
    const deadline = performance.now() + GATHER_MS;
    let before: number;
    do {
      before = this.#pending.length;
      await this.#connections.yieldToNewConnections();
    } while (this.#pending.length > before && performance.now() < deadline);
  }

  /** A failed batch is tried again by thread, then by command, so that one bad change fails alone. */
  async #commitOrSplit(commands: Command[]): Promise<void> {
    const batch = this.#busy.isEmpty ? commands : commands.filter((command) => !this.#busy.holds(command));
    if (batch.length === 0) return;
    const { database, hooks } = this.#context;
    const startedAt = performance.now();
    let outcome: BatchOutcome;
    try {
      outcome = await database.transaction((transaction) => writeBatch(this.#context, transaction, batch));
    } catch (cause) {
      hooks.onRollback?.();
      this.#report(startedAt, true);
      if (batch.length === 1 || failsEveryPart(cause)) {
        const error = toWriteError(cause);
        for (const command of batch) command.reject(error);
        return;
      }
      this.retries += batch.length;
      const threads = [...byThread(batch).values()];
      for (const part of threads.length > 1 ? threads : batch.map((one) => [one])) await this.#commitOrSplit(part);
      return;
    }
    if (outcome.commits.length > 0) this.#report(startedAt, false);
    this.#conclude(outcome);
  }

  #conclude({ commits, replies, busy, postponed }: BatchOutcome): void {
    const purges = new Map<string, Promise<void>>();
    for (const commit of commits) {
      this.#announce(commit);
      if (commit.changes.threadDeleted) purges.set(commit.head.thread.id, this.#purge(commit.head.thread.id));
    }
    for (const [{ threadId }, reply] of replies) {
      const purge = purges.get(threadId);
      if (purge) void purge.then(reply);
      else reply();
    }
    for (const commands of busy) {
      this.retries += commands.filter(({ skipsBusyThread }) => !skipsBusyThread).length;
      this.#busy.holdBack(commands);
    }
    this.#pending.unshift(...postponed);
  }

  /** The thread is deleted either way. What this leaves, the server's upkeep removes. */
  #purge(threadId: string): Promise<void> {
    return finishPurge(this.#context.database, threadId).catch((err) =>
      this.log.warn({ err, threadId }, "A deleted thread's rows will be removed later"),
    );
  }

  #report(startedAt: number, failed: boolean): void {
    const seconds = (performance.now() - startedAt) / 1000;
    for (const listener of this.#listeners) listener({ seconds, failed });
  }

  #announce(commit: Commit): void {
    const { heads, hooks } = this.#context;
    heads.remember(commit);
    try {
      hooks.onCommit(commit);
    } catch (err) {
      this.log.error({ err, threadId: commit.head.thread.id }, 'A listener failed after a commit');
    }
  }
}
