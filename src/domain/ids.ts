import { v7 } from 'uuid';

const PREFIXES = {
  thread: 'thr',
  session: 'ses',
  run: 'run',
  task: 'tsk',
  message: 'msg',
  toolCall: 'tlc',
  modelCall: 'mdc',
  checkpoint: 'ckp',
  token: 'tok',
  attachment: 'att',
  schedule: 'sch',
  webhookDelivery: 'whd',
  memory: 'mem',
} as const;

export type IdKind = keyof typeof PREFIXES;

const KINDS = new Map<unknown, IdKind>((Object.keys(PREFIXES) as IdKind[]).map((kind) => [PREFIXES[kind], kind]));
const ID = /^[a-z]{3}_[0-9a-f]{32}(?:_[1-9]\d{0,8})?$/;
/** A checkpoint's id has its version after that. */
const ID_LENGTH = 36;

/** Ids sort by time of creation, so an id is also a keyset cursor. */
export const newId = (kind: IdKind): string =>
  `${PREFIXES[kind]}_${v7(undefined, Buffer.allocUnsafe(16)).toString('hex')}`;

/** Undefined for anything that this server cannot have issued. */
export function kindOfId(id: string): IdKind | undefined {
  const kind = ID.test(id) ? KINDS.get(id.slice(0, 3)) : undefined;
  const hasVersion = id.length > ID_LENGTH;
  return (kind === 'checkpoint') === hasVersion ? kind : undefined;
}

const retype = (id: string, kind: IdKind): string => PREFIXES[kind] + id.slice(3, ID_LENGTH);

// A task is a run under another type, and a checkpoint is a version of a thread, so their ids are derived.
export const taskIdOf = (runId: string): string => retype(runId, 'task');
export const runIdOfTask = (taskId: string): string => retype(taskId, 'run');
export const checkpointIdOf = (threadId: string, version: number): string =>
  `${retype(threadId, 'checkpoint')}_${version}`;
export const parseCheckpointId = (id: string): { threadId: string; version: number } => ({
  threadId: retype(id, 'thread'),
  version: Number(id.slice(ID_LENGTH + 1)),
});
