import { use, useCallback, useEffect, useEffectEvent, useState } from 'react';
import type { ThreadhostError } from '../../client/index.ts';
import { ActivityContext } from './activity.tsx';

export interface Live<Data> {
  /** The latest that was read. It stays while the next is on its way. */
  readonly data: Data | undefined;
  readonly error: ThreadhostError | undefined;
  refresh(): void;
}

export interface LiveOptions {
  /** Read again for this thread's activity only. */
  readonly threadId?: string | undefined;
  /** The pause before each further read, so that a busy server is asked at a steady pace. */
  readonly pauseMs?: number;
}

/** Reads when the key changes, and again after activity on the server. */
export function useLive<Data>(
  key: string,
  read: (signal: AbortSignal) => Promise<Data>,
  { threadId, pauseMs = 300 }: LiveOptions = {},
): Live<Data> {
  const activity = use(ActivityContext);
  const [result, setResult] = useState<Omit<Live<Data>, 'refresh'>>({ data: undefined, error: undefined });
  const [refreshes, setRefreshes] = useState(0);
  const readLatest = useEffectEvent(read);
  const concerns = useEffectEvent((changed: string | null) => !threadId || !changed || changed === threadId);

  useEffect(() => {
    const reading = new AbortController();
    let isBusy = true;
    let isStale = false;
    let timer: ReturnType<typeof setTimeout>;

    async function load() {
      isStale = false;
      const outcome = await readLatest(reading.signal).then(
        (data) => ({ data, error: undefined }),
        (error) => ({ error }),
      );
      if (reading.signal.aborted) return;
      setResult((previous) => ({ ...previous, ...outcome }));
      isBusy = false;
      if (isStale) onActivity(null);
    }
    function onActivity(changed: string | null) {
      if (!concerns(changed)) return;
      isStale = true;
      if (!isBusy) timer = setTimeout(load, pauseMs);
      isBusy = true;
    }

    load();
    activity?.add(onActivity);
    return () => {
      reading.abort();
      clearTimeout(timer);
      activity?.delete(onActivity);
    };
  }, [key, refreshes, activity, pauseMs]);

  return { ...result, refresh: useCallback(() => setRefreshes((count) => count + 1), []) };
}
