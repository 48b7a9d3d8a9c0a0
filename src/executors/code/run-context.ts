import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { AgentContext, AskOptions } from '../../config/agents/run-context.ts';
import { scheduleOptions } from '../../config/agents/schedule-options.ts';
import { question } from '../../config/agents/tools/question.ts';
import { explainIssue, listProblems } from '../../config/load/problems.ts';
import { seconds, word } from '../../config/values.ts';
import { DELIVERIES, WHEN_BUSY } from '../../domain/agent.ts';
import { asText, isJsonObject } from '../../domain/json.ts';
import type { Execution } from '../executor.ts';
import { askQuestion, toQuestion } from './questions.ts';
import { toExactJson, toJson } from './to-json.ts';

// A configuration in JavaScript has no compiler to check these, and they are stored.
const stateKeys = z.array(z.string());
const stepRequest = z.object({ agent: z.string(), saveAs: z.string().optional() });
const taskRequest = z.strictObject({
  name: z.string(),
  agent: z.string(),
  input: z.string().optional(),
  delivery: word(DELIVERIES).optional(),
  whenBusy: word(WHEN_BUSY).optional(),
  timeoutSeconds: seconds.optional(),
});

function checked<Value>(method: string, schema: z.ZodType<Value>, value: unknown): Value {
  const parsed = schema.safeParse(value, { error: explainIssue });
  if (parsed.success) return parsed.data;
  throw new TypeError(`${method}: ${listProblems(parsed.error.issues).join('; ')}`);
}

/** Users' code may forget to await. The rejection still reaches code that does, but cannot end the process. */
export function handled<Value>(promise: Promise<Value>): Promise<Value> {
  promise.catch(() => {});
  return promise;
}

/** The tool call that a context is made for. */
export interface ToolScope {
  readonly callId: string;
  /** Frees the worker while the tool awaits a step or a reply. Null for a tool that may not be run again. */
  readonly releaseDuring: (<Value>(waiting: Promise<Value>) => Promise<Value>) | null;
}

/** What a tool or a code agent gets of an execution. */
export function createRunContext(execution: Execution, tool?: ToolScope): AgentContext {
  const callId = tool?.callId;
  const repeats = new Map<string, number>();
  const awaited = <Value>(waiting: Promise<Value>) => handled(tool?.releaseDuring?.(waiting) ?? waiting);
  const copy: typeof toExactJson = tool ? toExactJson : toJson;

  // Keyed by content and not by order, which concurrent code would not repeat after a restart.
  function keyFor(subject: string, content: string): string {
    const digest = createHash('sha256').update(`${subject}\n${content}`).digest('base64url').slice(0, 22);
    const repeat = repeats.get(digest) ?? 0;
    repeats.set(digest, repeat + 1);
    return `${callId ?? 'code'}/${digest}/${repeat}`;
  }

  return {
    runId: execution.runId,
    ...execution.caller,
    signal: execution.signal,
    get state() {
      return execution.firstState();
    },
    readState: () => handled(execution.readState()),
    setState(values) {
      const set = copy(values, 'setState: the state');
      if (!isJsonObject(set)) throw new TypeError('setState: expected an object of keys and values');
      return handled(execution.writeState({ set }));
    },
    removeState: (...keys) => handled(execution.writeState({ remove: checked('removeState', stateKeys, keys) })),
    dispatch(task) {
      const request = checked('dispatch', taskRequest, task);
      return handled(execution.dispatch({ ...request, key: keyFor('#dispatch', JSON.stringify(request)) }));
    },
    schedule(options) {
      const request = checked('schedule', scheduleOptions, options);
      return handled(execution.schedule(request, keyFor('#schedule', `${request.agent} ${request.name}`)));
    },
    step(agent, value, { saveAs, signal } = {}) {
      const input = asText(copy(value ?? '', 'step: the input'));
      const request = checked('step', stepRequest, { agent, saveAs });
      // A signal of the caller's own, such as a timeout, lives only in this process.
      const keepsWorker = tool?.releaseDuring === null || (signal !== undefined && signal !== execution.signal);
      return awaited(execution.step({ ...request, key: keyFor(agent, input), input, signal, callId, keepsWorker }));
    },
    ask<Value>(options: AskOptions<Value>) {
      const asked = checked('ask', question, options);
      const key = keyFor('#ask', JSON.stringify(toQuestion(asked)));
      return awaited(askQuestion(execution, asked, { key, callId })) as Promise<Value>;
    },
  };
}
