import { GitFork } from 'lucide-react';
import { memo, type ReactNode, useState } from 'react';
import type { ThreadView } from '../../client/index.ts';
import { type ThreadHandle, useClient, useThreadState } from '../../client/react.ts';
import { useCanAct } from '../app/account.ts';
import { navigate, runLink, sectionLink, threadLink } from '../app/route.ts';
import { useAction } from '../data/use-action.ts';
import { usePages } from '../data/use-query.ts';
import { CheckpointsDocument } from '../generated/graphql.ts';
import { IconButton, ShowMore } from '../ui/button.tsx';
import { formatCompact, formatTotal, tokensOf } from '../ui/format.ts';
import { ErrorNotice } from '../ui/notice.tsx';
import { Figure } from '../ui/page.tsx';
import { Loaded } from '../ui/placeholder.tsx';
import { Scroller } from '../ui/scroller.tsx';
import { isFinished, Status } from '../ui/status.tsx';
import { Time } from '../ui/time.tsx';
import { textOf, Value } from '../ui/value.tsx';

const FINISHED_TASKS_SHOWN = 5;
const KEYS_PER_PAGE = 30;

function Panel({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <section className="panel" aria-label={title}>
      <header className="row">
        <h2 className="grow">{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

function Permits({ maxConcurrent, availablePermits }: NonNullable<ThreadView['dispatcher']>) {
  const used = maxConcurrent - availablePermits;
  return (
    <span className="row small muted">
      {used} of {maxConcurrent} permits
      <span className="meter permits">
        <span style={{ width: `${(100 * used) / maxConcurrent}%` }} />
      </span>
    </span>
  );
}

const Tasks = memo(({ tasks, dispatcher }: Pick<ThreadView, 'tasks' | 'dispatcher'>) => {
  const [showsAll, setShowsAll] = useState(false);
  const shown = tasks.filter((task, index) => showsAll || index < FINISHED_TASKS_SHOWN || !isFinished(task.status));
  return (
    <Panel title="Tasks" aside={dispatcher && <Permits {...dispatcher} />}>
      {tasks.length === 0 && <p className="muted">No background tasks yet.</p>}
      <ul>
        {shown.map((task) => (
          <li key={task.id}>
            <a className="panel-row" href={runLink(task.run.id)}>
              <Status status={task.status} iconOnly />
              <span className="truncate grow">{task.name}</span>
              <span className="small muted">
                <Time value={task.run.createdAt} />
              </span>
            </a>
          </li>
        ))}
      </ul>
      <ShowMore onClick={shown.length < tasks.length ? () => setShowsAll(true) : null} />
    </Panel>
  );
});

/** A new value is a new element, which is what makes it flash as it lands. */
const State = memo(({ threadId }: { threadId: string }) => {
  const state = useThreadState(threadId);
  const [initial] = useState(state);
  const [count, setCount] = useState(KEYS_PER_PAGE);
  const keys = Object.keys(state).sort();
  return (
    <Panel title="State">
      {keys.length === 0 && <p className="muted">Task results and saved values land here.</p>}
      <dl className="state">
        {keys.slice(0, count).map((key) => {
          const text = textOf(state[key]);
          return (
            <div key={key}>
              <dt className="mono">{key}</dt>
              <dd key={text} className={text === textOf(initial[key]) ? undefined : 'landed'}>
                <Value value={text} />
              </dd>
            </div>
          );
        })}
      </dl>
      <ShowMore onClick={count < keys.length ? () => setCount(count + KEYS_PER_PAGE) : null} />
    </Panel>
  );
});

const Checkpoints = memo(({ threadId }: { threadId: string }) => {
  const thread = useClient().thread(threadId);
  const checkpoints = usePages(CheckpointsDocument, { threadId }, (data) => data.thread?.checkpoints, { threadId });
  const forking = useAction();
  const canAct = useCanAct();
  const fork = (id: string) => forking.run(async () => navigate(threadLink(await thread.fork(id))));
  return (
    <Panel title="Checkpoints">
      <ErrorNotice message={forking.error} />
      {checkpoints.data?.length === 0 && <p className="muted">Each finished turn or task makes one.</p>}
      <Loaded live={checkpoints}>
        {(list) => (
          <ul>
            {list.map(({ id, version, turnCount, totalCost, createdAt }) => (
              <li key={id} className="panel-row">
                <span className="version">v{version}</span>
                <span className="grow muted">
                  {turnCount === 1 ? '1 turn' : `${turnCount} turns`}
                  {totalCost.usd !== null && ` · ${formatTotal(totalCost)}`}
                </span>
                <span className="small muted">
                  <Time value={createdAt} />
                </span>
                {canAct && (
                  <IconButton
                    icon={GitFork}
                    label={`Fork from version ${version}`}
                    disabled={forking.isPending}
                    onClick={() => fork(id)}
                  />
                )}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      <ShowMore onClick={checkpoints.loadMore} />
    </Panel>
  );
});

export function Inspector({ threadId, thread }: { threadId: string; thread: ThreadHandle }) {
  const runs = (
    <a className="small link" href={sectionLink('runs', { thread: threadId })}>
      All runs
    </a>
  );
  return (
    <aside className="inspector" aria-label="Thread details">
      <Scroller>
        {thread.cost && (
          <Panel title="Usage" aside={runs}>
            <dl className="figure-pair">
              <Figure label="Cost">{formatTotal(thread.cost)}</Figure>
              <Figure label="Tokens">{formatCompact(tokensOf(thread.cost.usage))}</Figure>
            </dl>
          </Panel>
        )}
        <Tasks tasks={thread.tasks} dispatcher={thread.dispatcher} />
        <State threadId={threadId} />
        <Checkpoints threadId={threadId} />
      </Scroller>
    </aside>
  );
}
