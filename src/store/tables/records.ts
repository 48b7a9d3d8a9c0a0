import { createHash } from 'node:crypto';
import type { ThreadEvent } from '../../domain/events.ts';
import { type LedgerEntry, NO_USAGE } from '../../domain/ledger/cost.ts';
import { Exact, toNanos, type Usd } from '../../domain/ledger/money.ts';
import { MESSAGE_DEFAULTS, type Message, type MessagePart } from '../../domain/records/message.ts';
import { NO_CONTENT, RUN_DEFAULTS, type Run } from '../../domain/records/run.ts';
import type { Session } from '../../domain/records/session.ts';
import type { Checkpoint, StateEntry } from '../../domain/records/state.ts';
import type { Receipt, Thread } from '../../domain/records/thread.ts';
import { TOOL_CALL_DEFAULTS, type ToolCall } from '../../domain/records/tool-call.ts';
import { escapeText, type Row, recordTable, type Table } from './rows.ts';

// How each record lies in its table of prisma/schema.prisma.

export const digest = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('base64url');

export const externalKeyOf = (tenant: string, ownerId: string | null, externalId: string): string =>
  digest([tenant, ownerId, externalId]);

export const threads = recordTable<Thread>('Thread', {
  key: ['id'],
  fixed: { id: 'text', tenant: 'text', ownerId: 'text' },
  changing: { activeAt: 'number', revision: 'number', lastSequence: 'number', prunedThrough: 'number' },
  derived: {
    externalKey: ({ tenant, ownerId, externalId }) => externalId && externalKeyOf(tenant, ownerId, externalId),
  },
  defaults: { rewinds: 0, titledFrom: null, externalId: null, metadata: null, forkedFromId: null },
});

export const sessions = recordTable<Session>('Session', {
  key: ['id'],
  fixed: { id: 'text', tenant: 'text', threadId: 'text', ownerId: 'text' },
  changing: { status: 'text' },
  defaults: {
    closedAt: null,
    metadata: null,
    workingDir: null,
    budgetUsd: null,
    resumeHandle: null,
    rememberedMessages: 0,
    workerId: null,
  },
});

export const runs = recordTable<Run>('Run', {
  key: ['id'],
  fixed: {
    id: 'text',
    tenant: 'text',
    threadId: 'text',
    ownerId: 'text',
    sessionId: 'text',
    parentId: 'text',
    kind: 'text',
    agentName: 'text',
    taskName: 'text',
    hidden: 'boolean',
    createdAt: 'number',
  },
  changing: {
    status: 'text',
    phase: 'text',
    modelId: 'text',
    errorCode: 'text',
    dueAt: 'number',
    reservedNanos: 'number',
    startedAt: 'number',
    completedAt: 'number',
    settledAt: 'number',
  },
  content: [...(Object.keys(NO_CONTENT) as (keyof Run)[]), 'value'],
  defaults: RUN_DEFAULTS,
});

/** Release 0.1.0 stored parts with no `type`. */
const withType = (part: object): MessagePart =>
  ({ type: 'text' in part ? 'text' : 'tool-call', ...part }) as MessagePart;

export const messages = recordTable<Message>('Message', {
  key: ['id'],
  fixed: {
    id: 'text',
    tenant: 'text',
    threadId: 'text',
    runId: 'text',
    position: 'number',
    sequence: 'number',
    hidden: 'boolean',
  },
  changing: {},
  defaults: { ownerId: null, ...MESSAGE_DEFAULTS },
  upgrade: (message) =>
    message.parts.every(({ type }) => type) ? message : { ...message, parts: message.parts.map(withType) },
});

export const toolCalls = recordTable<ToolCall>('ToolCall', {
  key: ['id'],
  fixed: { id: 'text', tenant: 'text', threadId: 'text', ownerId: 'text', messageId: 'text', hidden: 'boolean' },
  changing: { status: 'text' },
  defaults: TOOL_CALL_DEFAULTS,
});

export const events = recordTable<ThreadEvent>('Event', {
  key: ['threadId', 'sequence'],
  fixed: { threadId: 'text', sequence: 'number', tenant: 'text', runId: 'text', type: 'text', createdAt: 'number' },
  defaults: { background: false, hidden: false },
});

export const checkpoints = recordTable<Checkpoint>('Checkpoint', {
  key: ['threadId', 'stateVersion'],
  fixed: { threadId: 'text', stateVersion: 'number', tenant: 'text', isRewound: 'boolean' },
  defaults: { runId: null },
});

export const stateEntries = recordTable<StateEntry>('StateEntry', {
  key: ['threadId', 'key', 'version'],
  fixed: { threadId: 'text', key: 'text', version: 'number', bytes: 'number', tenant: 'text' },
  changing: { until: 'number' },
});

export const receipts = recordTable<Receipt>('Receipt', {
  key: ['tenant', 'key'],
  fixed: { tenant: 'text', key: 'text', threadId: 'text' },
});

function splitUsd(usd: Usd | null): Row {
  if (usd === null) return { usdNanos: null, usdAttos: null };
  const attos = BigInt(Exact.mul(usd, '1e18').toFixed());
  return { usdNanos: attos / 10n ** 9n, usdAttos: attos % 10n ** 9n };
}

export const charges: Table<LedgerEntry> = {
  name: 'Charge',
  key: ['rootId', 'runId', 'position'],
  changing: [],
  toRow: ({ runId, position, rootId, tenant, ownerId, agentName, modelId, cost, usage, createdAt, ...line }) => ({
    runId,
    position,
    rootId,
    tenant: escapeText(tenant),
    ownerId: ownerId && escapeText(ownerId),
    agentName: escapeText(agentName),
    modelId: modelId && escapeText(modelId),
    source: cost.source,
    complete: cost.complete,
    ...splitUsd(cost.usd),
    estimatedNanos: cost.estimatedUsd === undefined ? null : toNanos(cost.estimatedUsd),
    cacheSavedNanos: line.cacheSavedUsd === undefined ? null : toNanos(line.cacheSavedUsd),
    isFailedTry: line.isFailedTry ?? null,
    ...NO_USAGE,
    ...usage,
    createdAt,
  }),
};
