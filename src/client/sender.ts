import { v4 as uuid } from 'uuid';
import { accepted, ThreadhostError, toThreadhostError } from './errors.ts';
import type { Follower } from './follower.ts';
import {
  QuerySessionDocument,
  SpawnSessionDocument,
  type SpawnSessionInput,
  type WhenBusy,
} from './generated/graphql.ts';
import type { Request } from './http.ts';

export interface SendOptions {
  /** The agent to start when the thread has no open session. */
  readonly agent?: string | undefined;
  /** Further options for that session. A CHAT token cannot override an agent's own. */
  readonly session?: Omit<
    SpawnSessionInput,
    'agent' | 'prompt' | 'threadId' | 'clientMessageId' | 'idempotencyKey' | 'wait'
  >;
  readonly whenBusy?: WhenBusy;
}

export interface Sent {
  readonly threadId: string;
  readonly runId: string;
}

export interface Sender {
  send(text: string, options?: SendOptions): Promise<Sent>;
  retry(messageId: string): Promise<Sent>;
  discard(messageId: string): void;
  /** Resolves once every prompt so far has been accepted or has failed. */
  settled(): Promise<unknown>;
}

/** About half a minute of trying, which outlasts a server's restart. */
const RETRIES = 8;

export function createSender(request: Request, follower: Follower, onSpawned: (threadId: string) => void): Sender {
  const failed = new Map<string, () => Promise<Sent>>();
  // One at a time, so prompts keep their order and two quick ones cannot make two threads.
  let line: Promise<unknown> = Promise.resolve();

  async function deliver(id: string, prompt: string, options: SendOptions): Promise<Sent> {
    await follower.loaded();
    const { id: threadId, session: open } = follower.model();
    const keyed = { prompt, clientMessageId: id, idempotencyKey: id };
    if (threadId !== null && open) {
      const input = { ...keyed, sessionId: open.id, whenBusy: options.whenBusy };
      const { run } = accepted(await request(QuerySessionDocument, { input }, { retries: RETRIES }));
      return { threadId, runId: run.id };
    }
    if (!options.agent) {
      throw new ThreadhostError('INVALID_INPUT', 'The thread has no open session, so name an agent.', ['agent']);
    }
    const input = { ...options.session, ...keyed, agent: options.agent, threadId };
    const spawned = accepted(await request(SpawnSessionDocument, { input }, { retries: RETRIES }));
    const { thread, ...session } = spawned.session;
    onSpawned(thread.id);
    follower.dispatch({ type: 'spawned', threadId: thread.id, session });
    return { threadId: thread.id, runId: spawned.run.id };
  }

  function send(id: string, text: string, options: SendOptions): Promise<Sent> {
    failed.delete(id);
    const prompt = { id, text, createdAt: new Date().toISOString(), runId: null, error: null };
    follower.dispatch({ type: 'prompt-sent', prompt });
    const sent = line.then(() => deliver(id, text, options));
    // This also handles the rejection, so a caller that shows failed messages need not catch it.
    line = sent.then(
      ({ runId }) => follower.dispatch({ type: 'prompt-settled', id, outcome: { runId } }),
      (error) => {
        failed.set(id, () => send(id, text, options));
        follower.dispatch({ type: 'prompt-settled', id, outcome: { error: toThreadhostError(error) } });
      },
    );
    return sent;
  }

  return {
    send: (text, options = {}) => send(uuid(), text, options),
    retry: (messageId) =>
      failed.get(messageId)?.() ?? Promise.reject(new ThreadhostError('NOT_FOUND', 'There is no such failed prompt.')),
    discard(messageId) {
      if (failed.delete(messageId)) follower.dispatch({ type: 'prompt-discarded', id: messageId });
    },
    settled: () => line,
  };
}
