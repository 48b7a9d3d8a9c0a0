import { createHash } from 'node:crypto';
import type { RunContext } from '../../config/run-context.ts';
import { asText, type JsonObject } from '../../domain/json.ts';
import type { Execution } from '../executor.ts';
import { toJson } from './to-json.ts';

/** Users' code may forget to await. The rejection still reaches code that does, but cannot end the process. */
function handled<Value>(promise: Promise<Value>): Promise<Value> {
  promise.catch(() => {});
  return promise;
}

/** What users' code gets of an execution. `scope` keeps apart the steps of several callers in one run. */
export function createRunContext(execution: Execution, scope: string): RunContext {
  const repeats = new Map<string, number>();
  let snapshot: JsonObject | undefined;

  // Keyed by content and not by order, which concurrent code would not repeat after a restart.
  function keyFor(agent: string, input: string): string {
    const digest = createHash('sha256').update(`${agent}\n${input}`).digest('base64url').slice(0, 22);
    const repeat = repeats.get(digest) ?? 0;
    repeats.set(digest, repeat + 1);
    return `${scope}/${digest}/${repeat}`;
  }

  return {
    runId: execution.runId,
    signal: execution.signal,
    // Copies, so that changing a value in place cannot change what the server has cached.
    get state() {
      snapshot ??= structuredClone(execution.state);
      return snapshot;
    },
    readState: () => handled(execution.readState().then((state) => structuredClone(state))),
    setState: (values) => handled(execution.writeState({ set: toJson(values) as JsonObject })),
    removeState: (...keys) => handled(execution.writeState({ remove: keys })),
    dispatch: (task) => handled(execution.dispatch(task)),
    step(agent, value, { saveAs, signal } = {}) {
      const input = asText(toJson(value));
      return handled(execution.step({ key: keyFor(agent, input), agent, input, saveAs, signal }).then(toJson));
    },
  };
}
