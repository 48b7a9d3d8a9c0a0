import { useTask, useThread } from 'threadhost/react';

export function Chat({ threadId }: { threadId: string }) {
  const thread = useThread(threadId);
  const check = useTask<string>(threadId, 'compliance_check');

  function send(form: FormData) {
    thread.send(String(form.get('prompt')), { agent: 'demo' });
  }

  return (
    <>
      <div role="log">
        {thread.messages.map((message) => (
          <p key={message.id}>
            <b>{message.role === 'USER' ? 'You' : 'Agent'}:</b> {message.text}
            <em>{(message.error ?? message.run?.error)?.message}</em>
          </p>
        ))}
      </div>
      <form action={send}>
        <input name="prompt" aria-label="Prompt" autoComplete="off" required /> <button type="submit">Send</button>{' '}
        <button type="button" disabled={!thread.isRunning} onClick={thread.stop}>
          Stop
        </button>
      </form>
      <p role="status">Compliance: {check.isRunning ? 'checking…' : (check.result ?? check.error ?? 'not run yet')}</p>
    </>
  );
}
