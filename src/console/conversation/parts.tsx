import { Brain } from 'lucide-react';
import type { MessagePart } from '../../client/index.ts';
import { Disclosure } from '../ui/disclosure.tsx';
import { Markdown } from '../ui/markdown.tsx';
import { ToolCallView } from './tool-call.tsx';

function Part({ part }: { part: MessagePart }) {
  if (part.__typename === 'ToolCall') return <ToolCallView call={part} />;
  if (part.__typename !== 'TextPart') return null;
  if (part.channel === 'ANSWER') return <Markdown text={part.text} />;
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
