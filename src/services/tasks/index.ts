import type { Delivery, WhenBusy } from '../../domain/agent.ts';
import { notFound } from '../../domain/errors.ts';
import { kindOfId, runIdOfTask } from '../../domain/ids.ts';
import { checkText } from '../../domain/limits.ts';
import { checkName } from '../../domain/names.ts';
import type { Run } from '../../domain/records/run.ts';
import { findAgent } from '../../domain/rules/runs/opening.ts';
import { cancelTasks, dispatchTask } from '../../domain/rules/runs/tasks.ts';
import type { Viewer } from '../../domain/viewer.ts';
import { locate, lookUp, needScope, WRITERS } from '../request/access.ts';
import { checkAvailable, checkTenantRoom } from '../request/capacity.ts';
import type { Optional, ServiceContext } from '../request/context.ts';
import { checkCount } from '../request/inputs.ts';
import { acceptPrompt, type PromptExtras } from '../request/prompt.ts';
import { once } from '../request/receipts.ts';
import { startedRun, untilClosed } from '../request/waiting.ts';
import { type DispatcherStatus, dispatcherStatus, trackedSince } from './dispatcher.ts';

export type DispatchInput = {
  readonly threadId: string;
  readonly name: string;
  readonly agent: string;
} & PromptExtras &
  Optional<{
    input: string;
    whenBusy: WhenBusy;
    delivery: Delivery;
    timeoutSeconds: number;
    wait: boolean;
    idempotencyKey: string;
  }>;

/** A task is a run of the kind TASK, so these give runs. */
export function createTaskService(context: ServiceContext) {
  const { config, store } = context;

  async function currentThread(viewer: Viewer, threadId: string) {
    const thread = await lookUp(store, viewer, 'thread', threadId);
    if (!thread) throw notFound('thread', 'threadId');
    return thread;
  }

  return {
    /** By its own id or its run's, which is the one that the library gives. It goes with its thread, though its run stays. */
    async get(viewer: Viewer, id: string): Promise<Run | null> {
      const run = await lookUp(store, viewer, 'run', kindOfId(id) === 'task' ? runIdOfTask(id) : id);
      return run?.kind === 'TASK' && (await lookUp(store, viewer, 'thread', run.threadId)) ? run : null;
    },

    async dispatcher(viewer: Viewer, threadId: string): Promise<DispatcherStatus> {
      const { id } = await currentThread(viewer, threadId);
      return dispatcherStatus(config, viewer, await store.work.tasksUnfinishedAt(viewer.tenant, [id], trackedSince()));
    },

    async dispatch(viewer: Viewer, request: DispatchInput) {
      const { threadId, name, agent, timeoutSeconds } = request;
      needScope(viewer, WRITERS, 'Dispatching a task');
      checkName(name, 'name');
      checkText(config.limits, request.input, 'input');
      checkCount(timeoutSeconds, 'timeoutSeconds');
      const { item: thread, scope } = await locate(store, viewer, 'thread', threadId);
      const { runId } = await once(store, viewer, 'dispatchTask', request, async (keep) => {
        checkAvailable(findAgent(config, viewer.tenant, agent));
        await checkTenantRoom(context, thread);
        const text = request.input ?? (await store.histories.latestExchange(await currentThread(viewer, threadId)));
        const { prompt: input, ...carried } = await acceptPrompt(
          context,
          viewer,
          { agent, thread },
          { ...request, prompt: text },
          'input',
        );
        const dispatch = {
          ...carried,
          task: name,
          agent,
          input,
          whenBusy: request.whenBusy ?? 'queue',
          delivery: request.delivery ?? 'state',
          timeoutSeconds: timeoutSeconds ?? undefined,
        };
        return store.writer.apply(scope, (draft) =>
          keep(draft, { sessionId: null, runId: dispatchTask(draft, dispatch).id }),
        );
      });
      return { task: await startedRun(context, viewer.tenant, runId, request.wait) };
    },

    async cancel(viewer: Viewer, { threadId, name }: { readonly threadId: string } & Optional<{ name: string }>) {
      needScope(viewer, WRITERS, 'Canceling tasks');
      const { scope } = await locate(store, viewer, 'thread', threadId);
      const stopping = await store.writer.apply(scope, (draft) => cancelTasks(draft, name ?? null));
      return { tasks: await Promise.all(stopping.map((task) => untilClosed(context, task))) };
    },
  };
}
