import { NEW_THREAD } from '../app/route.ts';
import { ThreadList } from './thread-list.tsx';
import { ThreadPane } from './thread-pane.tsx';

/** A narrow screen shows either the list or the thread. A wide one shows both, with a new thread by default. */
export function ThreadsPage({ threadId }: { threadId: string | undefined }) {
  const storedId = threadId === NEW_THREAD ? undefined : threadId;
  return (
    <div className="threads" data-showing={threadId ? 'thread' : 'list'}>
      <ThreadList currentId={storedId} />
      <ThreadPane key={storedId} threadId={storedId} />
    </div>
  );
}
