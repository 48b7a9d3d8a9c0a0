import assert from 'node:assert/strict';
import { type Clients, EVENT_FIELDS } from './clients.ts';
import { type Diary, isFinal } from './conversation.ts';
import { ANSWER } from './model.ts';

const THREAD = `query ($id: ID!) { thread(id: $id) {
  lastSequence
  state { values }
  dispatcher { maxConcurrent availablePermits }
  events(first: 500, background: true) { ${EVENT_FIELDS} }
  runs(first: 100) { nodes { ...Audited steps { ...Audited } } }
} }
fragment Audited on Run { id kind status agentName prompt output error { code message } cost { usd } }`;

export interface AuditedRun {
  id: string;
  kind: string;
  status: string;
  agentName: string;
  prompt: string | null;
  output: string | null;
  error: { code: string; message: string } | null;
  cost: { usd: string | null } | null;
}

function auditRun(run: AuditedRun, { events, denied }: Diary, marks: readonly string[]) {
  const about = JSON.stringify(run);
  const closings = events.filter(({ runId, runStatus }) => runId === run.id && isFinal(runStatus));
  assert.deepEqual(
    closings.map(({ runStatus }) => runStatus),
    [run.status],
    `Not closed exactly once: ${about}`,
  );
  if (run.error) assert.match(`${run.error.code} ${run.error.message}`, /^INTERRUPTED /, about);

  const marked = marks.filter((id) => id === run.id).length;
  assert.ok(marked <= 1, `A side effect was repeated: ${about}`);
  if (denied.has(run.id)) assert.equal(marked, 0, `A denied tool was run: ${about}`);
  if (run.status !== 'COMPLETED') return;
  const wasAllowed = run.prompt?.startsWith('mark_if_allowed ') && !denied.has(run.id);
  if (run.agentName === 'marker' || run.prompt?.startsWith('mark ') || wasAllowed) assert.equal(marked, 1, about);
  if (run.agentName !== 'assistant' && run.agentName !== 'checker') return;
  assert.equal(run.output, ANSWER, about);
  assert.ok(Number(run.cost?.usd) > 0, `Spend was lost: ${about}`);
}

/** Holds what is stored, after all the faults, against what one user was told. Resolves with the thread's runs. */
export async function audit(clients: Clients, diary: Diary, marks: readonly string[]): Promise<AuditedRun[]> {
  const thread = await clients.request(THREAD, { id: diary.threadId });
  const runs: (AuditedRun & { steps: AuditedRun[] })[] = thread.runs.nodes;

  for (const [id, prompt] of diary.runs) {
    const ids = runs.filter((run) => run.prompt === prompt).map((run) => run.id);
    assert.deepEqual(ids, [id], `The acknowledged run "${prompt}" is missing or doubled.`);
  }
  for (const [key, value] of Object.entries(diary.state)) assert.equal(thread.state.values[key], value);

  const sequences = Array.from({ length: thread.lastSequence }, (_, at) => at + 1);
  assert.deepEqual(
    diary.events.map(({ sequence }) => sequence),
    sequences,
  );
  assert.deepEqual(diary.events, thread.events);
  assert.equal(thread.dispatcher.availablePermits, thread.dispatcher.maxConcurrent);

  for (const run of runs.flatMap((one) => [one, ...one.steps])) auditRun(run, diary, marks);
  return runs;
}
