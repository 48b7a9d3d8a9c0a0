import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Clients, SeenEvent } from './clients.ts';
import type { Dice } from './dice.ts';

/** No thread with unfinished work may stay silent this long, whatever strikes meanwhile. */
const PATIENCE_MS = 120_000;

export const isFinal = (status?: string) => ['COMPLETED', 'FAILED', 'CANCELED'].includes(status ?? '');

/** What a user was told, and what their subscriber saw. */
export interface Diary {
  readonly threadId: string;
  /** The prompt of each acknowledged run. */
  readonly runs: Map<string, string>;
  readonly state: Record<string, string>;
  /** The runs whose tool call was denied. */
  readonly denied: Set<string | null>;
  readonly events: SeenEvent[];
}

async function untilQuiet(clients: Clients, { threadId, events }: Diary) {
  const query = `query ($threadId: ID!) { thread(id: $threadId) { lastSequence runs(first: 100) { nodes { id agentName status steps { id agentName status } } } } }`;
  for (let progress = { count: 0, at: Date.now() }; ; await sleep(300)) {
    if (events.length > progress.count) progress = { count: events.length, at: Date.now() };
    const statuses = new Map(events.flatMap(({ runId, runStatus }) => (runStatus ? [[runId, runStatus]] : [])));
    const isLate = Date.now() - progress.at > PATIENCE_MS;
    if (!isLate && ![...statuses.values()].every(isFinal)) continue;
    const thread = await clients.request(query, { threadId });
    assert.ok(thread, `The thread ${threadId} is missing.`);
    const isIdle = thread.runs.nodes.every((run: { status: string }) => isFinal(run.status));
    if (isIdle && events.at(-1)?.sequence === thread.lastSequence) {
      // A run that closed between the two fields may have added events.
      if ((await clients.request(query, { threadId })).lastSequence === thread.lastSequence) return;
    }
    assert.ok(!isLate, `${threadId} is stuck. Seen: ${events.at(-1)?.sequence}. Stored: ${JSON.stringify(thread)}`);
  }
}

/** One user's thread: turns, tools, approvals, tasks, pipelines, state and cancels, in an order that the dice choose. */
export async function converse(clients: Clients, dice: Dice, name: string): Promise<Diary> {
  async function mutate(field: string, input: object, selection: string, allowedRefusal?: string) {
    const type = `${field[0]?.toUpperCase()}${field.slice(1)}Input`;
    const query = `mutation ($input: ${type}!) { ${field}(input: $input) { ${selection} userErrors { code message } } }`;
    const payload = await clients.request(query, { input });
    assert.deepEqual(
      payload.userErrors.filter(({ code }: { code: string }) => code !== allowedRefusal),
      [],
    );
    return payload;
  }

  const first = { agent: 'assistant', prompt: name, idempotencyKey: name };
  const { session, run } = await mutate('spawnSession', first, 'session { id } run { id threadId }');
  const { threadId } = run;
  const diary: Diary = { threadId, runs: new Map([[run.id, name]]), state: {}, denied: new Set(), events: [] };
  const answers: Promise<unknown>[] = [];

  const unsubscribe = clients.follow(threadId, (event) => {
    diary.events.push(event);
    if (event.toolCallStatus !== 'AWAITING_INPUT') return;
    const input = { toolCallId: event.toolCall?.id, decision: event.sequence % 4 ? 'ALLOW' : 'DENY' };
    if (input.decision === 'DENY') diary.denied.add(event.runId);
    const answer = mutate('answerApproval', input, '', 'CONFLICT');
    answer.catch(() => {});
    answers.push(answer);
  });

  async function query(key: string) {
    const prompt = `${dice.pick(['say', 'say', 'mark', 'mark_if_allowed'])} ${key}`;
    const whenBusy = dice.below(8) === 0 ? 'REPLACE' : 'QUEUE';
    const input = { sessionId: session.id, prompt, whenBusy, idempotencyKey: key };
    diary.runs.set((await mutate('querySession', input, 'run { id }')).run.id, prompt);
  }

  async function dispatch(key: string) {
    const agent = dice.pick(['checker', 'marker', 'review', 'echo']);
    const delivery = dice.pick(['STATE', 'NEXT_TURN', 'WAKE']);
    const input = { threadId, name: agent, agent, input: key, delivery, idempotencyKey: key };
    diary.runs.set((await mutate('dispatchTask', input, 'task { run { id } }')).task.run.id, key);
  }

  async function save(key: string) {
    await mutate('saveState', { threadId, set: { [key]: name } }, '');
    diary.state[key] = name;
  }

  const cancel = () => mutate('cancelRun', { runId: [...diary.runs.keys()].at(-1) }, '');

  try {
    for (let left = 3 + dice.below(5); left > 0; left--) {
      await sleep(dice.below(600));
      await dice.pick([query, query, query, dispatch, dispatch, save, cancel])(`${name}-${left}`);
    }
    await untilQuiet(clients, diary);
    await Promise.all(answers);
    return diary;
  } finally {
    unsubscribe();
  }
}
