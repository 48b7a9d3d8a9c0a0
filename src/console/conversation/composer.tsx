import { ArrowUp, Square } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from 'react';
import { useAction } from '../data/use-action.ts';
import { Button, IconButton } from '../ui/button.tsx';
import { ErrorNotice } from '../ui/notice.tsx';

interface ComposerProps {
  /** Names the draft, which outlasts a reload or a visit to another page. */
  draftKey: string;
  onSend(text: string): void;
  /** Null when nothing is running. */
  onStop: (() => Promise<void>) | null;
  /** Who the prompt goes to. */
  children: ReactNode;
}

const hasKeyboard = () => matchMedia('(pointer: fine)').matches;

export function Composer({ draftKey, onSend, onStop, children }: ComposerProps) {
  const storageKey = `threadhost.draft.${draftKey}`;
  const [text, setText] = useState(() => sessionStorage.getItem(storageKey) ?? '');
  const box = useRef<HTMLTextAreaElement>(null);
  const stopping = useAction();

  useEffect(() => {
    if (hasKeyboard()) box.current?.focus();
  }, []);

  function change(draft: string) {
    setText(draft);
    if (draft) sessionStorage.setItem(storageKey, draft);
    else sessionStorage.removeItem(storageKey);
  }
  function send() {
    if (!text.trim()) return;
    onSend(text);
    change('');
  }
  function sendOnEnter(event: KeyboardEvent) {
    // While an input method is composing, Enter picks a character.
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    send();
  }

  return (
    <div className="column stack composer-dock">
      <ErrorNotice message={stopping.error} />
      <div className="composer">
        <textarea
          ref={box}
          aria-label="Prompt"
          placeholder="Write a prompt…"
          rows={1}
          value={text}
          onChange={(event) => change(event.target.value)}
          onKeyDown={sendOnEnter}
        />
        <div className="row">
          <div className="row grow small muted">{children}</div>
          {onStop && (
            <Button icon={Square} className="stop" disabled={stopping.isPending} onClick={() => stopping.run(onStop)}>
              Stop
            </Button>
          )}
          <IconButton icon={ArrowUp} variant="primary" label="Send" disabled={!text.trim()} onClick={send} />
        </div>
      </div>
    </div>
  );
}
