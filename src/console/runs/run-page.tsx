import { CornerLeftUp, MessagesSquare, SearchX, Square } from 'lucide-react';
import { accepted } from '../../client/errors.ts';
import { useClient } from '../../client/react.ts';
import { useCanAct } from '../app/account.ts';
import { runLink, sectionLink, threadLink } from '../app/route.ts';
import { Answer, Parts } from '../conversation/parts.tsx';
import { useAction } from '../data/use-action.ts';
import { useQuery } from '../data/use-query.ts';
import { CancelRunDocument, RunDetailDocument, type RunDetailQuery } from '../generated/graphql.ts';
import { Button } from '../ui/button.tsx';
import { FileChanges } from '../ui/diff.tsx';
import {
  durationOf,
  formatCost,
  formatCount,
  formatDuration,
  formatEnum,
  formatErrorCode,
  tokensOf,
  UNKNOWN,
} from '../ui/format.ts';
import { ErrorNotice, Notice } from '../ui/notice.tsx';
import { Card, Figure, Page } from '../ui/page.tsx';
import { Empty, Loaded } from '../ui/placeholder.tsx';
import { Scroller } from '../ui/scroller.tsx';
import { isFinished, Status } from '../ui/status.tsx';
import { Charges } from './charges.tsx';
import { Timeline } from './timeline.tsx';

type Run = NonNullable<RunDetailQuery['run']>;

function Figures({ run }: { run: Run }) {
  const { usage, modelId, requestedModelId } = run;
  const isFallback = modelId && requestedModelId && modelId !== requestedModelId;
  return (
    <dl className="card figures">
      <Figure label="Status" note={[formatEnum(run.kind), run.task?.name, run.ownerId].filter(Boolean).join(' · ')}>
        <Status status={run.status} />
      </Figure>
      <Figure
        label="Duration"
        note={new Date(run.createdAt).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' })}
      >
        {formatDuration(durationOf(run))}
      </Figure>
      <Figure
        label="Tokens"
        note={usage && `${formatCount(usage.inputTokens)} in · ${formatCount(usage.outputTokens)} out`}
      >
        {formatCount(tokensOf(usage))}
      </Figure>
      <Figure label="Cost" note={isFallback ? `${modelId}, in place of ${requestedModelId}` : modelId}>
        {formatCost(run.cost)}
      </Figure>
    </dl>
  );
}

function Detail({ run }: { run: Run }) {
  const parts = run.messages.nodes.flatMap((message) => (message.role === 'ASSISTANT' ? message.parts : []));
  return (
    <>
      {run.error && (
        <Notice tone="danger">
          <strong>{formatErrorCode(run.error.code)}.</strong> {run.error.message}
        </Notice>
      )}
      {run.truncated && <Notice>The answer stopped at its limit on tokens or turns.</Notice>}
      {!run.thread && <Notice>Its thread was deleted, so only the figures remain.</Notice>}
      <Figures run={run} />
      <Card title="Timeline">
        <Timeline run={run} calls={parts.filter((part) => part.__typename === 'ToolCall')} />
      </Card>
      {run.charges.length > 0 && (
        <Card title="Charges">
          <Charges charges={run.charges} />
        </Card>
      )}
      {run.prompt && (
        <Card title="Input">
          <Scroller className="card-body verbatim run-input">{run.prompt}</Scroller>
        </Card>
      )}
      {(parts.length > 0 || run.output || run.fileChanges.length > 0) && (
        <Card title="Output">
          <div className="card-body stack">
            {parts.length > 0 ? <Parts parts={parts} /> : <Answer text={run.output ?? UNKNOWN} />}
            <FileChanges changes={run.fileChanges} />
          </div>
        </Card>
      )}
    </>
  );
}

export function RunPage({ runId }: { runId: string }) {
  const client = useClient();
  const detail = useQuery(RunDetailDocument, { runId }, { pauseMs: 500 });
  const canceling = useAction();
  const canAct = useCanAct();
  const run = detail.data?.run;
  const cancel = () => canceling.run(async () => accepted(await client.request(CancelRunDocument, { runId })));

  const actions = run && (
    <>
      {run.parent && (
        <a className="button plain" href={runLink(run.parent.id)}>
          <CornerLeftUp /> Step of {run.parent.agentName}
        </a>
      )}
      {run.thread && (
        <a className="button plain" href={threadLink(run.threadId)} title={run.thread.title ?? undefined}>
          <MessagesSquare /> Open thread
        </a>
      )}
      {canAct && !isFinished(run.status) && (
        <Button icon={Square} className="stop" disabled={canceling.isPending} onClick={cancel}>
          Cancel run
        </Button>
      )}
    </>
  );
  return (
    <Page title={run?.agentName ?? 'Run'} parent={{ label: 'Runs', href: sectionLink('runs') }} actions={actions}>
      <ErrorNotice message={canceling.error} />
      <Loaded live={detail}>
        {() => (run ? <Detail run={run} /> : <Empty icon={SearchX} title="There is no such run" />)}
      </Loaded>
    </Page>
  );
}
