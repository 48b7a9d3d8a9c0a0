import { createContext, type ReactNode, useEffect, useState } from 'react';
import { useClient } from '../../client/react.ts';
import { ActivityDocument } from '../generated/graphql.ts';

/** Gets the id of a thread that changed, or null when any may have. */
type Listener = (threadId: string | null) => void;

export const ActivityContext = createContext<Set<Listener> | null>(null);

const RESUBSCRIBE_MS = 5_000;

/** One subscription tells every list and chart when to read again. */
export function ActivityProvider({ onRefused, children }: { onRefused(): void; children: ReactNode }) {
  const client = useClient();
  const [listeners] = useState(() => new Set<Listener>());

  useEffect(() => {
    const announce: Listener = (threadId) => {
      for (const listener of listeners) listener(threadId);
    };
    let stop: () => void;
    function subscribe() {
      stop = client.subscribe(
        ActivityDocument,
        {},
        {
          next: ({ threadActivity }) => announce(threadActivity.threadId),
          error({ code }) {
            if (code === 'UNAUTHENTICATED') onRefused();
            const timer = setTimeout(subscribe, RESUBSCRIBE_MS);
            stop = () => clearTimeout(timer);
          },
        },
      );
    }
    subscribe();
    // Activity is not replayed, so anything may have happened while there was no connection.
    const stopWatching = client.connection.watch((status) => status === 'online' && announce(null));
    return () => {
      stop();
      stopWatching();
    };
  }, [client, listeners, onRefused]);

  return <ActivityContext value={listeners}>{children}</ActivityContext>;
}
