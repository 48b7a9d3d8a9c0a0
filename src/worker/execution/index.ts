import type { Agent } from '../../config/agents/index.ts';
import { modelOf, PERMISSION_MODES, REASONING_EFFORTS } from '../../domain/agent.ts';
import { textOf } from '../../domain/conversation.ts';
import { RunFailure } from '../../domain/errors.ts';
import type { Json, JsonObject } from '../../domain/json.ts';
import { refOf } from '../../domain/records/attachment.ts';
import { steerersOf } from '../../domain/rules/runs/steering.ts';
import { saveState, valuesOf } from '../../domain/rules/threads/state.ts';
import type { Execution } from '../../executors/executor.ts';
import { readConversation } from '../../store/read/run-conversation.ts';
import type { Attempt } from '../attempt.ts';
import { checkBudget } from './budgets.ts';
import { memoryOf } from './owner-memory.ts';
import { callerOf, renderSystemPrompt, storeContext } from './prompts.ts';
import { scheduleFromRun } from './schedules.ts';
import type { Steps } from './steps.ts';
import { checkedClaim, dispatch } from './tasks.ts';
import { askUser, beginTools, clientResultOf, passBeforeTool } from './tool-calls.ts';

/** Gathers what an executor gets. It learns nothing of the database. */
export async function prepareExecution(attempt: Attempt, steps: Steps): Promise<Execution> {
  const { run, claim, worker } = attempt;
  const { tenant } = run;
  const agent = worker.config.agents.get(run.agentName);
  if (agent?.executor !== run.executorType) {
    throw new RunFailure(
      'EXECUTOR_UNAVAILABLE',
      `The configuration has no ${run.executorType} agent "${run.agentName}".`,
    );
  }
  const session = run.kind === 'TURN' ? claim.session : null;
  const stored = await readSnapshot(attempt);
  const context = await storeContext(attempt, agent, stored);
  const { history, input, modelStart } = await readConversation(
    attempt.historyReader,
    await checkedClaim(attempt),
    agent,
    context,
  );
  let state: JsonObject | undefined;
  let modelCalls = 0;

  return {
    runId: run.id,
    caller: callerOf(run),
    agent,
    options: await optionsFor(attempt, agent, stored),
    history,
    modelStart,
    input,
    prompt: input.map(textOf).join('\n\n'),
    isContinued: run.attempt > 1,
    progress: claim.progress,
    toolCalls: claim.toolCalls,
    resumeHandle: run.resumeHandle,
    clientTools: 'acceptClientTools' in agent && agent.acceptClientTools ? run.clientTools : [],
    // Copied on first use, so that an agent cannot change the cached state.
    firstState: () => (state ??= structuredClone(stored)),
    session,
    workspace: {
      sessionDir: claim.session?.workingDir ?? null,
      sessionAgent: claim.session?.agentName ?? null,
    },
    signal: attempt.signal,
    steering: attempt.steering,
    emit: (output) => attempt.emit(output),
    committed: () => attempt.proceed(() => {}),
    ask: (requests, signal) => askUser(attempt, requests, signal),
    beforeTool: (call) => passBeforeTool(attempt, agent.hooks?.beforeTool, call),
    startTools: (requests) => beginTools(attempt, requests),
    clientResult: (call) => clientResultOf(attempt, call),
    mayCallModel: () => mayCallModel(attempt, modelCalls++ === 0),
    keepWorker: () => attempt.waits.keepWorker(),
    setAlarm: (key, milliseconds, ring) => setAlarm(attempt, key, milliseconds, ring),
    outsideTimeout: (wait) => outsideTimeout(attempt, wait),
    checkBudget: (call) => checkBudget(attempt, agent, call),
    readAttachment: (id) => worker.store.attachments.readAll(tenant, id),
    storeAttachment: async (file) => refOf(await worker.store.attachments.save(run, file)),
    readState: async () => structuredClone(await attempt.proceed((draft) => valuesOf(draft.state.values()))),
    writeState: async (change) => void (await attempt.proceed((draft, cause) => saveState(draft, change, cause))),
    step: (request) => steps.run(request),
    dispatch: (request) => attempt.busyWith(dispatch(attempt, request)),
    schedule: (request, key) => attempt.busyWith(scheduleFromRun(attempt, request, key)),
    memory: memoryOf(attempt, agent),
    memo: (key, decide) => remember(attempt, key, decide),
  };
}

async function readSnapshot({ run, claim, worker }: Attempt): Promise<JsonObject> {
  const stateVersion = run.kind === 'TASK' ? run.stateVersion : (run.firstStateVersion ?? claim.stateVersion);
  if (stateVersion === claim.stateVersion) return valuesOf(claim.state.values());
  const [entries = []] = await worker.store.states.entries(run.tenant, [{ threadId: run.threadId, stateVersion }]);
  return valuesOf(entries);
}

const least = (...limits: (number | undefined)[]) =>
  limits.filter((limit) => limit !== undefined).sort((a, b) => a - b)[0];

/** The narrower of the two holds, so a configuration that was narrowed since the spawn still wins. */
async function optionsFor({ run, claim }: Attempt, agent: Agent, state: JsonObject): Promise<Execution['options']> {
  const overrides = (run.kind === 'TURN' && claim.session?.overrides) || {};
  const { systemPrompt } = { ...agent, ...overrides };
  // A session's mode binds its tasks and steps too.
  const modes = [agent.permissionMode ?? 'prompt', claim.session?.overrides.permissionMode];
  return {
    model: modelOf(agent, overrides),
    systemPrompt: systemPrompt && (await renderSystemPrompt(systemPrompt, run, state)),
    permissionMode: PERMISSION_MODES.find((mode) => modes.includes(mode)) ?? 'prompt',
    reasoning: REASONING_EFFORTS.find((effort) => effort === agent.reasoning || effort === overrides.reasoning),
    maxTokens: least(agent.maxTokens, overrides.maxTokens),
    maxTurns: least(agent.maxTurns, overrides.maxTurns),
  };
}

/** Only the first call goes by what was last heard, so that a plain turn needs no commit for it. */
async function mayCallModel(attempt: Attempt, isFirst: boolean): Promise<boolean> {
  await attempt.safePoint();
  if (attempt.run.kind !== 'TURN' || (isFirst && !attempt.steering.aborted && !attempt.run.yielded)) return true;
  return attempt.proceed((draft, { id, yielded }) => {
    if (!yielded && steerersOf(draft, id).length === 0) return true;
    draft.updateRun(id, { yielded: true });
    return false;
  });
}

/** Parking stores the time in the run's memo. After a crash with none stored it starts anew, so downtime is not counted. */
function setAlarm({ run, waits }: Attempt, key: string, milliseconds: number, ring: () => void): () => void {
  const stored = run.memo[key];
  const at = typeof stored === 'number' ? stored : Date.now() + Math.ceil(milliseconds);
  const timer = setTimeout(ring, Math.max(0, at - Date.now()));
  waits.alarms.set(key, at);
  return () => {
    clearTimeout(timer);
    waits.alarms.delete(key);
  };
}

function outsideTimeout<Value>(attempt: Attempt, wait: Promise<Value>): Promise<Value> {
  const waiting = attempt.parent ? outsideTimeout(attempt.parent.attempt, wait) : wait;
  return waiting.finally(attempt.clock.suspend());
}

async function remember<Value extends Json>(attempt: Attempt, key: string, decide: () => Value | Promise<Value>) {
  if (Object.hasOwn(attempt.run.memo, key)) return attempt.run.memo[key] as Value;
  const value = await decide();
  if (value === null) return value;
  await attempt.proceed((draft, { id, memo }) => draft.updateRun(id, { memo: { ...memo, [key]: value } }));
  return value;
}
