import { MessageSquareOff, MessagesSquare } from 'lucide-react';
import { useEffect, useState } from 'react';
import { type ThreadHandle, useThread } from '../../client/react.ts';
import { useCanAct } from '../app/account.ts';
import { threadLink } from '../app/route.ts';
import { Composer } from '../conversation/composer.tsx';
import { Transcript } from '../conversation/transcript.tsx';
import { Empty, Failure, Loading } from '../ui/placeholder.tsx';
import { Select } from '../ui/select.tsx';
import { AgentPicker, useUsableAgents } from './agent-picker.tsx';
import { Inspector } from './inspector.tsx';
import { ThreadHeader } from './thread-header.tsx';

function Conversation({ thread }: { thread: ThreadHandle }) {
  const canAct = useCanAct();
  const usable = useUsableAgents();
  const [choice, setChoice] = useState<string>();
  const agent = thread.session?.agentName ?? choice ?? usable[0];

  if (thread.error?.code === 'NOT_FOUND') {
    return <Empty icon={MessageSquareOff} title="This thread does not exist, or was deleted" />;
  }
  if (thread.error) return <Failure error={thread.error} refresh={thread.reload} />;
  if (thread.status === 'loading') return <Loading />;

  const isEmpty = thread.messages.length === 0 && thread.approvals.length === 0;
  const isChoosing = isEmpty && canAct && !thread.session;
  return (
    <>
      {isChoosing && <AgentPicker value={agent} onChange={setChoice} />}
      {isEmpty && !isChoosing && (
        <Empty icon={MessagesSquare} title={thread.id ? 'No messages yet' : 'Pick a thread'} />
      )}
      {!isEmpty && <Transcript thread={thread} agent={agent} />}
      {canAct && (
        <Composer
          draftKey={thread.id ?? ''}
          onSend={(text) => thread.send(text, { agent })}
          onStop={thread.isRunning ? thread.stop : null}
        >
          {thread.session || isChoosing ? (
            <span className="truncate">To {agent}</span>
          ) : (
            <Select
              label="Agent"
              value={agent ?? ''}
              options={usable.map((name) => [name, name])}
              onChange={setChoice}
            />
          )}
        </Composer>
      )}
    </>
  );
}

export function ThreadPane({ threadId }: { threadId: string | undefined }) {
  const thread = useThread(threadId);
  const [showsDetails, setShowsDetails] = useState(false);

  useEffect(() => {
    if (!threadId && thread.id) location.replace(threadLink(thread.id));
  }, [threadId, thread.id]);

  const storedId = thread.status === 'ready' ? thread.id : null;
  return (
    <div className="thread" data-showing={showsDetails && storedId ? 'details' : 'conversation'}>
      <ThreadHeader
        thread={thread}
        showsDetails={showsDetails}
        onToggleDetails={() => setShowsDetails(!showsDetails)}
      />
      <div className="conversation">
        <Conversation thread={thread} />
      </div>
      {storedId && <Inspector threadId={storedId} thread={thread} />}
    </div>
  );
}
