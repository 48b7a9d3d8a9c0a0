import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../domain/errors.ts';
import type { Log } from '../domain/log.ts';
import { applyDeadlines } from '../domain/rules/deadlines.ts';
import type { Store } from '../store/store.ts';

const DEADLINE_CHECK_MS = 500;

/** Repeats a chore, never two at once. The returned function stops it, and waits for the one under way. */
export function repeat(everyMs: number, name: string, log: Log, chore: () => Promise<unknown>): () => Promise<void> {
  const stop = new AbortController();
  const loop = (async () => {
    while (await sleep(everyMs, true, { signal: stop.signal }).catch(() => false)) {
      await chore().catch((err) => log.warn({ err }, `Cannot ${name}`));
    }
  })();
  return () => {
    stop.abort();
    return loop;
  };
}

/** Deadlines are rows and not timers, so they hold across restarts, whichever process meets them. */
export const watchDeadlines = ({ work, writer }: Store, log: Log): (() => Promise<void>) =>
  repeat(DEADLINE_CHECK_MS, 'apply deadlines', log, async () => {
    const applied = (await work.threadsDueAt(Date.now())).map((scope) => writer.apply(scope, applyDeadlines));
    for (const result of await Promise.allSettled(applied)) {
      if (result.status === 'rejected' && !(result.reason instanceof Refusal)) throw result.reason;
    }
  });
