import { MessageCircleQuestion, ShieldQuestion } from 'lucide-react';
import { useState } from 'react';
import type { ThreadActions, ToolCall } from '../../client/index.ts';
import { useCanAct } from '../app/account.ts';
import { ToolInput } from '../conversation/tool-call.tsx';
import { useAction } from '../data/use-action.ts';
import { Button } from '../ui/button.tsx';
import { ErrorNotice } from '../ui/notice.tsx';
import { Time } from '../ui/time.tsx';

interface AnswerProps {
  call: ToolCall;
  thread: ThreadActions;
  answer(work: () => Promise<void>): void;
}

function Decision({ call, thread, answer }: AnswerProps) {
  const [reason, setReason] = useState('');
  return (
    <>
      <Button variant="primary" onClick={() => answer(() => thread.approve(call.id))}>
        Approve
      </Button>
      <Button onClick={() => answer(() => thread.approve(call.id, { forSession: true }))}>Allow for session</Button>
      <span className="row grow answer-text">
        <input
          className="grow"
          aria-label="Reason to deny"
          placeholder="Reason to deny (optional)"
          value={reason}
          onChange={(event) => setReason(event.target.value)}
        />
        <Button onClick={() => answer(() => thread.deny(call.id, reason || undefined))}>Deny</Button>
      </span>
    </>
  );
}

function Reply({ call, thread, answer }: AnswerProps) {
  const [text, setText] = useState('');
  const reply = (message: string) => answer(() => thread.reply(call.id, message));
  return (
    <>
      {[...new Set(call.question?.options)].map((option) => (
        <Button key={option} onClick={() => reply(option)}>
          {option}
        </Button>
      ))}
      <form className="row grow answer-text" action={() => reply(text)}>
        <input
          className="grow"
          aria-label="Your answer"
          placeholder="Your answer"
          required
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        <Button type="submit" variant="primary">
          Reply
        </Button>
        <Button onClick={() => answer(() => thread.deny(call.id))}>Decline</Button>
      </form>
    </>
  );
}

export function ApprovalCard({ call, thread }: { call: ToolCall; thread: ThreadActions }) {
  const action = useAction();
  const [isAnswered, setAnswered] = useState(false);
  const canAct = useCanAct();
  const Answer = call.question ? Reply : Decision;
  return (
    <article className="approval" aria-label={call.question ? 'Question' : `Approval of ${call.name}`}>
      <header>
        {call.question ? <MessageCircleQuestion /> : <ShieldQuestion />}
        <p className="strong grow verbatim">
          {call.question?.text ?? (
            <>
              Allow <code>{call.name}</code>?
            </>
          )}
        </p>
        {call.expiresAt && (
          <span className="small muted expiry">
            Expires <Time value={call.expiresAt} />
          </span>
        )}
      </header>
      {!call.question && <ToolInput input={call.input} />}
      <ErrorNotice message={action.error} />
      {canAct && (
        <fieldset className="row wrap" disabled={action.isPending || isAnswered}>
          <Answer
            call={call}
            thread={thread}
            answer={(work) => action.run(() => work().then(() => setAnswered(true)))}
          />
        </fieldset>
      )}
    </article>
  );
}
