import { Brain } from 'lucide-react';
import type { MessagePart } from '../../client/index.ts';
import { Disclosure } from '../ui/disclosure.tsx';
import { Markdown } from '../ui/markdown.tsx';
import { Value } from '../ui/value.tsx';
import { ToolCallView } from './tool-call.tsx';

/** An agent with an output schema answers in JSON, which Markdown would garble. */
export function Answer({ text }: { text: string }) {
  if (!/^(\{\s*"|\[\s*["{])/.test(text)) return <Markdown text={text} />;
  try {
    const value = JSON.parse(text);
    // Indented only when that changes nothing else, such as a long number.
    return <Value value={JSON.stringify(value) === text ? value : text} />;
  } catch {
    return <Markdown text={text} />;
  }
}

function Part({ part }: { part: MessagePart }) {
  if (part.__typename === 'ToolCall') return <ToolCallView call={part} />;
  if (part.__typename !== 'TextPart') return null;
  if (part.channel === 'ANSWER') return <Answer text={part.text} />;
  const summary = (
    <>
      <Brain /> Reasoning
    </>
  );
  return (
    <Disclosure className="aside" summary={summary}>
      <Markdown text={part.text} />
    </Disclosure>
  );
}

export const Parts = ({ parts }: { parts: readonly MessagePart[] }) =>
  parts.map((part, index) => <Part key={index} part={part} />);
