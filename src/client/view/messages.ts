import type { AttachmentFragment, MessageFragment, RunFragment, TextChannel } from '../generated/graphql.ts';
import { resolveUrl } from '../transport/upload.ts';
import type { LiveMessage, LiveMessagePart, LiveRun, MessageEnding } from './types.ts';

type Messages = readonly LiveMessage[];

const ENDINGS = { STOPPED: 'stopped', FAILED: 'failed', TRUNCATED: 'truncated' } as const;

/** As the server joins them: text before a tool call is parted from text after it, so "2" and "7" never read "27". */
function answerOf(parts: readonly LiveMessagePart[]): string {
  let answer = '';
  let followsCall = false;
  for (const part of parts) {
    if (part.__typename !== 'TextPart') followsCall = true;
    else if (part.channel === 'ANSWER' && part.text !== '') {
      const wouldTouch = followsCall && answer.at(-1)?.trim() && part.text[0]?.trim();
      answer += wouldTouch ? `\n\n${part.text}` : part.text;
      followsCall = false;
    }
  }
  return answer;
}

/** A message that is already known may have been read later than its event, so the known text stays. */
export function addMessage(messages: Messages, added: LiveMessage): Messages {
  return messages.findLast(({ id }) => id === added.id) ? messages : [...messages, added];
}

function endingOf({ status, truncated }: LiveRun): MessageEnding | null {
  if (status === 'CANCELED') return 'stopped';
  if (status === 'FAILED') return 'failed';
  return truncated ? 'truncated' : null;
}

export const withRun = (message: LiveMessage, run: LiveRun): LiveMessage => ({
  ...message,
  run,
  ending: message.role === 'ASSISTANT' ? endingOf(run) : null,
});

export const toRun = (run: RunFragment): LiveRun => ({
  ...run,
  error: run.error as LiveRun['error'],
  isBlocked: run.error?.code === 'BLOCKED',
});

/** Makes the addresses of the files of a message, a run or a tool call absolute. */
export const withFileUrls = <Item extends { readonly attachments: readonly AttachmentFragment[] }>(
  item: Item,
  endpoint: string,
): Item => ({
  ...item,
  attachments: item.attachments.map((file) => ({ ...file, url: resolveUrl(endpoint, file.url) })),
});

export function toMessage(stored: MessageFragment, endpoint: string): LiveMessage {
  const message: LiveMessage = {
    ...withFileUrls(stored, endpoint),
    parts: stored.parts.map((part) => (part.__typename === 'ToolCall' ? withFileUrls(part, endpoint) : part)),
    text: answerOf(stored.parts),
    run: null,
    ending: stored.ending && ENDINGS[stored.ending],
    delivery: 'delivered',
    error: null,
    uploadProgress: null,
  };
  return stored.run ? withRun(message, toRun(stored.run)) : message;
}

interface PartAddress {
  readonly messageId: string;
  readonly partIndex: number;
}

/** Does nothing for a message that is not loaded: one of a task, or of an older page. */
export function changePart(
  messages: Messages,
  { messageId, partIndex }: PartAddress,
  change: (part: LiveMessagePart | undefined) => LiveMessagePart,
): Messages {
  const index = messages.findLastIndex(({ id }) => id === messageId);
  const message = messages[index];
  if (!message) return messages;
  const parts = message.parts.toSpliced(partIndex, 1, change(message.parts[partIndex]));
  return messages.with(index, { ...message, parts, text: answerOf(parts) });
}

interface TextDelta extends PartAddress {
  readonly channel: TextChannel;
  readonly offset: number;
  readonly text: string;
}

/** Takes only what lies past the known text, so a delta that a snapshot already holds adds nothing. */
export const addText = (messages: Messages, delta: TextDelta): Messages =>
  changePart(messages, delta, (part) => {
    const known = part?.__typename === 'TextPart' ? part.text : '';
    return {
      __typename: 'TextPart',
      channel: delta.channel,
      text: known + delta.text.slice(Math.max(0, known.length - delta.offset)),
    };
  });

/** The messages before the one with this id. All of them, if it is not there. */
export function messagesBefore(messages: Messages, id: string): Messages {
  const index = messages.findLastIndex((message) => message.id === id);
  return index === -1 ? messages : messages.slice(0, index);
}
