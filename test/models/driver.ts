import {
  type ApprovalDecision,
  type DispatchTaskInput,
  ReadAgentRunDocument,
  type ReadAgentRunQuery,
  ReadRunsWithStepsDocument,
  type SpawnSessionInput,
} from '../generated/graphql.ts';
import { isOver, type TestClient } from '../support/client.ts';

export type Run = NonNullable<ReadAgentRunQuery['run']>;
type InThread = Pick<Run, 'threadId'>;

export const partsOf = (run: Run) =>
  run.messages.nodes.filter(({ role }) => role === 'ASSISTANT').flatMap(({ parts }) => parts);

export const toolCallsOf = (run: Run) => partsOf(run).filter((part) => part.__typename === 'ToolCall');

/**
 * Talks to a server's agents, and gives each run with its messages and steps. `ask`, `reply` and `task` answer once the
 * run has ended or awaits an approval.
 */
export function drive(server: TestClient) {
  const read = async ({ id }: Pick<Run, 'id'>) => (await server.request(ReadAgentRunDocument, { id })).run!;
  const stateOf = async ({ threadId }: InThread) => ((await server.thread(threadId)).state?.values ?? {}) as any;

  /** Looks again whenever the thread has moved on. */
  async function watch<Value>({ threadId }: InThread, look: () => Promise<Value>, holds: (value: Value) => unknown) {
    const events = server.follow(threadId, { background: true });
    for (;;) {
      const seen = events.items.at(-1)?.sequence ?? 0;
      const value = await look();
      if (holds(value)) {
        events.close();
        return value;
      }
      await events.until(({ sequence }) => sequence > seen);
    }
  }

  const until = (run: Run, holds: (run: Run) => unknown) => watch(run, () => read(run), holds);

  const ask = async (agent: string, prompt = 'Hi', options: Partial<SpawnSessionInput> = {}) =>
    read((await server.spawnSession({ agent, prompt, wait: true, ...options })).run);

  async function newThread(set?: object, ownerId?: string) {
    const threadId = (await server.createThread({ ownerId })).thread.id;
    if (set) await server.saveState({ threadId, set });
    return { threadId };
  }

  return {
    ask,
    read,
    until,
    watch,
    newThread,
    stateOf,
    begin: (agent: string, prompt = 'Hi') => ask(agent, prompt, { wait: false }),
    ended: (run: Run) => until(run, isOver),
    cancel: async ({ id }: Pick<Run, 'id'>) => read((await server.cancelRun({ runId: id })).run),

    reply: async ({ session }: Pick<Run, 'session'>, prompt: string) =>
      read((await server.querySession({ sessionId: session!.id, prompt, wait: true })).run),

    answer: (call: { id: string } | undefined, decision: ApprovalDecision, message?: string) =>
      server.answerApproval({ toolCallId: call!.id, decision, message }),

    fork: async ({ threadId }: InThread) =>
      server.forkThread({ checkpointId: (await server.thread(threadId)).state!.id }),

    async task(agent: string, input = 'in', options: Partial<DispatchTaskInput> = {}) {
      const threadId = options.threadId ?? (await newThread()).threadId;
      const { task } = await server.dispatchTask({ name: agent, agent, input, wait: true, ...options, threadId });
      return { ...(await read(task.run)), result: task.result };
    },

    /** The key's value, once it is set. */
    async stateKey(thread: InThread, key: string) {
      const look = () => stateOf(thread);
      return (await watch(thread, look, (state) => key in state))[key];
    },

    /** The thread's turns, tasks and steps, oldest first. */
    runsOf: async ({ threadId }: InThread) =>
      (await server.request(ReadRunsWithStepsDocument, { threadId })).runs.nodes.toReversed(),
  };
}
