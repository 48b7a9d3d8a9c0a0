import { Inbox } from 'lucide-react';
import { useClient } from '../../client/react.ts';
import { threadLink } from '../app/route.ts';
import { usePages } from '../data/use-query.ts';
import { PendingApprovalsDocument } from '../generated/graphql.ts';
import { ShowMore } from '../ui/button.tsx';
import { Page } from '../ui/page.tsx';
import { Empty, Loaded } from '../ui/placeholder.tsx';
import { Time } from '../ui/time.tsx';
import { ApprovalCard } from './approval-card.tsx';

export const usePendingApprovals = () => usePages(PendingApprovalsDocument, {}, (data) => data.pendingApprovals);

export function ApprovalsPage({ approvals }: { approvals: ReturnType<typeof usePendingApprovals> }) {
  const client = useClient();
  return (
    <Page title="Approvals" narrow>
      <Loaded live={approvals}>
        {(calls) =>
          calls.length === 0 ? (
            <Empty icon={Inbox} title="Nothing is waiting for you">
              <p>When an agent needs permission or an answer, it appears here at once.</p>
            </Empty>
          ) : (
            calls.map(({ run, ...call }) => (
              <div key={call.id} className="stack">
                <p className="row small muted">
                  <a className="strong truncate" href={threadLink(run.threadId)}>
                    {run.thread?.title || 'Untitled thread'}
                  </a>
                  <span className="grow">{run.agentName}</span>
                  <Time value={call.createdAt} />
                </p>
                <ApprovalCard call={call} thread={client.thread(run.threadId)} />
              </div>
            ))
          )
        }
      </Loaded>
      <ShowMore onClick={approvals.loadMore} />
    </Page>
  );
}
