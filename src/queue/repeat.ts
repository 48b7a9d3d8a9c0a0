import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../domain/log.ts';

/** Repeats a chore, never two at once. The returned function stops it, and waits for the one under way. */
export function repeat(
  everyMs: number,
  name: string,
  log: Log,
  chore: (signal: AbortSignal) => Promise<unknown>,
  firstMs = everyMs,
): () => Promise<void> {
  const stop = new AbortController();
  const loop = (async () => {
    for (let ms = firstMs; await sleep(ms, true, { signal: stop.signal }).catch(() => false); ms = everyMs) {
      await chore(stop.signal).catch((err) => log.warn({ err }, `Cannot ${name}`));
    }
  })();
  return () => {
    stop.abort();
    return loop;
  };
}
