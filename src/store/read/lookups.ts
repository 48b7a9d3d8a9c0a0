import DataLoader from 'dataloader';
import { LRUCache } from 'lru-cache';
import { type IdKind, kindOfId } from '../../domain/ids.ts';
import { weightOf } from '../../domain/json.ts';
import type { Message } from '../../domain/records/message.ts';
import type { Run } from '../../domain/records/run.ts';
import type { Session } from '../../domain/records/session.ts';
import type { Receipt, Thread } from '../../domain/records/thread.ts';
import type { ToolCall } from '../../domain/records/tool-call.ts';
import type { Commit } from '../../domain/rules/commit.ts';
import { isUnloaded } from '../../domain/rules/threads/backlog.ts';
import type { Database } from '../database.ts';
import * as tables from '../tables/records.ts';
import { escapeText } from '../tables/rows.ts';
import type { HeadCache } from '../write/head-cache.ts';
import { parseWithin } from './bounds/parsing.ts';
import type { ReadBudget } from './bounds/sizes.ts';
import { withStreamedEventCounts, withStreamedText } from './streamed.ts';

export interface Records {
  thread: Thread;
  session: Session;
  run: Run;
  message: Message;
  toolCall: ToolCall;
}
export type RecordKind = keyof Records & IdKind;
type AnyRecord = Records[RecordKind];

const threadIdOf = (record: AnyRecord) => ('threadId' in record ? record.threadId : record.id);

/** Reads by id. What this process has just committed is served from memory, unless others can change it too. */
export class Lookups {
  readonly #recent = new LRUCache<string, AnyRecord>({ max: 4000, maxSize: 16 << 20, sizeCalculation: weightOf });
  readonly #loaders = new Map<RecordKind, DataLoader<string, AnyRecord | undefined>>();

  constructor(
    private readonly database: Database,
    private readonly heads: HeadCache,
  ) {}

  remember({ head, changes, sessions, runs, messages, toolCalls }: Commit): void {
    const { thread } = head;
    if (changes.threadDeleted) {
      const erased = [...this.#recent.values()].filter((record) => threadIdOf(record) === thread.id);
      for (const { id } of erased) this.#recent.delete(id);
      return;
    }
    const { messageIds = [], toolCallIds = [], runIds = [] } = changes.rewound ?? {};
    for (const id of [...messageIds, ...toolCallIds, ...runIds]) this.#recent.delete(id);
    for (const record of [...sessions, ...runs, ...messages, ...toolCalls]) this.#recent.set(record.id, record);
  }

  /** In the order of the ids, with null for one that the tenant does not have. */
  async many<Kind extends RecordKind>(
    kind: Kind,
    tenant: string,
    ids: readonly string[],
    budget?: ReadBudget,
  ): Promise<(Records[Kind] | null)[]> {
    const found = new Map<string, AnyRecord | undefined>(ids.map((id) => [id, this.#known(kind, id)]));
    const missing = [...found.keys()].filter((id) => !found.get(id) && kindOfId(id) === kind);
    if (missing.length > 0) {
      const read = await (budget
        ? this.#read(kind, missing, budget)
        : Promise.all(missing.map((id) => this.#loaderOf(kind).load(id))));
      for (const record of read) if (record) found.set(record.id, record);
    }
    return ids.map((id) => (found.get(id)?.tenant === tenant ? (found.get(id) as Records[Kind]) : null));
  }

  async one<Kind extends RecordKind>(kind: Kind, tenant: string, id: string): Promise<Records[Kind] | null> {
    const known = this.#known(kind, id);
    if (known) return known.tenant === tenant ? known : null;
    return (await this.many(kind, tenant, [id]))[0] ?? null;
  }

  /** For fields that never change, such as a record's thread and owner, where any copy will do. */
  async anyCopy<Kind extends RecordKind>(kind: Kind, tenant: string, id: string): Promise<Records[Kind] | null> {
    const copy = kindOfId(id) === kind ? (this.heads.peek(id)?.thread ?? this.#recent.get(id)) : undefined;
    return copy?.tenant === tenant ? (copy as Records[Kind]) : this.one(kind, tenant, id);
  }

  async threadByExternalId(tenant: string, ownerId: string | null, externalId: string): Promise<Thread | null> {
    const externalKey = tables.externalKeyOf(tenant, ownerId, externalId);
    const row = await this.database.reader.thread.findFirst({ where: { externalKey } });
    return row && tables.threads.fromRow(row);
  }

  async receipt(tenant: string, key: string): Promise<Receipt | null> {
    const row = await this.database.reader.receipt.findFirst({ where: { tenant: escapeText(tenant), key } });
    return row && tables.receipts.fromRow(row);
  }

  #known<Kind extends RecordKind>(kind: Kind, id: string): Records[Kind] | undefined {
    return this.database.isShared || kindOfId(id) !== kind ? undefined : (this.#current(id) as Records[Kind]);
  }

  #current(id: string): AnyRecord | undefined {
    const saved = this.#recent.get(id);
    if (!saved) return this.heads.peek(id)?.thread;
    const isLive = ('phase' in saved && saved.phase !== 'closed') || ('streaming' in saved && saved.streaming);
    if (!isLive) return saved;
    // Only the head has the text that has streamed since the row was saved.
    const head = this.heads.peek(threadIdOf(saved));
    const run = head?.runs.get(id);
    return isUnloaded(run) ? undefined : (run ?? head?.messages.get(id));
  }

  /** One commit wakes many readers at once, and they share a statement. `many` checks the tenant. */
  #loaderOf(kind: RecordKind) {
    const readAll = async (ids: readonly string[]) => {
      const records = new Map((await this.#read(kind, [...new Set(ids)])).map((record) => [record.id, record]));
      return ids.map((id) => records.get(id));
    };
    const loader = this.#loaders.get(kind) ?? new DataLoader(readAll, { cache: false, maxBatchSize: 500 });
    this.#loaders.set(kind, loader);
    return loader;
  }

  async #read(kind: RecordKind, ids: string[], budget?: ReadBudget): Promise<AnyRecord[]> {
    const { database } = this;
    const { reader } = database;
    const query = { where: { id: { in: ids } } };
    switch (kind) {
      case 'thread':
        return parseWithin(budget, tables.threads, await reader.thread.findMany(query));
      case 'session':
        return parseWithin(budget, tables.sessions, await reader.session.findMany(query));
      case 'run':
        return withStreamedEventCounts(
          database,
          await parseWithin(budget, tables.runs, await reader.run.findMany(query)),
        );
      case 'message':
        return withStreamedText(
          database,
          await parseWithin(budget, tables.messages, await reader.message.findMany(query)),
        );
      case 'toolCall':
        return parseWithin(budget, tables.toolCalls, await reader.toolCall.findMany(query));
    }
  }
}
