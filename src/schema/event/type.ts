import type { FieldMap } from '@pothos/core';
import type { EventOf, ThreadEvent } from '../../domain/events.ts';
import { builder, present, type Types } from '../common/builder.ts';
import { RunStatusEnum, SessionStatusEnum, TextChannelEnum, ToolCallStatusEnum } from '../common/enums.ts';
import { MessageRef, RunRef, SessionRef, TaskRef, ToolCallRef } from '../common/refs.ts';

// Fields that differ in type between events differ in name too, so one selection can cover them all without aliases.

export const EVENT_TYPE_NAMES: Record<ThreadEvent['type'], string> = {
  session: 'SessionEvent',
  run: 'RunEvent',
  message: 'MessageEvent',
  text: 'TextDelta',
  'tool-call': 'ToolCallEvent',
  task: 'TaskEvent',
  state: 'StateEvent',
};

export const ThreadEventRef = builder.interfaceRef<ThreadEvent>('ThreadEvent').implement({
  description:
    "An entry in a thread's log. Its scalar fields say what was true then, and its object fields show the present. Drop any event at or below the last sequence that you applied.",
  resolveType: ({ type }) => EVENT_TYPE_NAMES[type],
  fields: (t) => ({
    sequence: t.exposeInt('sequence', { description: '1, 2, 3, … within a thread. Pass the last one as `after`.' }),
    createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was committed.' }),
    runId: t.exposeID('runId', { nullable: true, description: 'The run that it belongs to.' }),
  }),
});

function eventType<Type extends ThreadEvent['type']>(
  type: Type,
  description: string,
  fields: (t: PothosSchemaTypes.ObjectFieldBuilder<Types, EventOf<Type>>) => FieldMap,
) {
  const ref = builder.objectRef<ThreadEvent>(EVENT_TYPE_NAMES[type]);
  return ref.implement({ description, interfaces: [ThreadEventRef], fields: fields as never });
}

eventType('session', 'A session was opened or closed.', (t) => ({
  sessionStatus: t.expose('status', { type: SessionStatusEnum, description: 'What it became.' }),
  session: t.field({
    type: SessionRef,
    description: 'As it is now.',
    resolve: ({ sessionId }, _, { related }) => related.session(sessionId).then(present),
  }),
}));

eventType('run', "A run's status changed. The final one is the run's last event.", (t) => ({
  runStatus: t.expose('status', { type: RunStatusEnum, description: 'What it became.' }),
  run: t.field({
    type: RunRef,
    description: 'As it is now.',
    resolve: ({ runId }, _, { related }) => related.run(runId).then(present),
  }),
}));

eventType('message', "A message began. An assistant's text follows as TextDelta events.", (t) => ({
  message: t.field({
    type: MessageRef,
    description: 'As it is now, so it may already hold text whose deltas follow.',
    resolve: ({ messageId }, _, { related }) => related.message(messageId).then(present),
  }),
}));

eventType('text', "More of a message's text. Place it by its offset, because a snapshot may have it already.", (t) => ({
  messageId: t.exposeID('messageId', { description: 'The message that grows.' }),
  partIndex: t.exposeInt('partIndex', { description: "Its place in the message's parts. A new index starts a part." }),
  channel: t.expose('channel', { type: TextChannelEnum, description: 'Whether it is answer or reasoning.' }),
  offset: t.exposeInt('offset', { description: 'Where the text starts in the part, in UTF-16 code units.' }),
  text: t.exposeString('text', { description: "One or more of the model's chunks. It never splits a surrogate pair." }),
}));

eventType('tool-call', 'A tool call began or changed.', (t) => ({
  messageId: t.exposeID('messageId', { description: 'The message that holds the call.' }),
  partIndex: t.exposeInt('partIndex', { description: "Its place in the message's parts." }),
  toolCallStatus: t.expose('status', { type: ToolCallStatusEnum, description: 'What it became.' }),
  toolCall: t.field({
    type: ToolCallRef,
    description: 'As it is now.',
    resolve: ({ toolCallId }, _, { related }) => related.toolCall(toolCallId).then(present),
  }),
}));

export const TaskEventRef = eventType('task', "A task's status changed.", (t) => ({
  name: t.exposeString('name', { description: "The task's name." }),
  taskStatus: t.expose('status', { type: RunStatusEnum, description: 'What it became.' }),
  stateKey: t.exposeString('stateKey', { nullable: true, description: 'The state key that this event wrote, if any.' }),
  value: t.expose('value', { type: 'JSON', nullable: true, description: 'What it wrote to that key.' }),
  task: t.field({
    type: TaskRef,
    description: 'As it is now.',
    resolve: ({ runId }, _, { related }) => related.run(runId).then(present),
  }),
}));

export const StateEventRef = eventType('state', 'A state key was written or removed.', (t) => ({
  version: t.exposeInt('version', { description: 'The checkpoint that has the change.' }),
  key: t.exposeString('key', { description: 'The key.' }),
  value: t.expose('value', { type: 'JSON', nullable: true, description: 'Null when the key was removed.' }),
  removed: t.exposeBoolean('removed', { description: 'Tells a removal from a value of null.' }),
}));
