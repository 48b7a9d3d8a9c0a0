import type { NodeKind } from '../services/graph/nodes.ts';
import { builder } from './common/builder.ts';
import { ID_DESCRIPTION, NodeRef } from './common/refs.ts';

export const NODE_TYPE_NAMES: Record<NodeKind, string> = {
  thread: 'Thread',
  session: 'Session',
  run: 'Run',
  task: 'Task',
  message: 'Message',
  toolCall: 'ToolCall',
  modelCall: 'ModelCall',
  checkpoint: 'Checkpoint',
  attachment: 'Attachment',
  schedule: 'Schedule',
  webhookDelivery: 'WebhookDelivery',
  memory: 'Memory',
};

NodeRef.implement({
  description: 'Anything with an id. Normalised client caches need no configuration.',
  fields: (t) => ({ id: t.id({ description: ID_DESCRIPTION }) }),
  resolveType: (node) => NODE_TYPE_NAMES[(node as { nodeKind: NodeKind }).nodeKind],
});

builder.queryField('node', (t) =>
  t.field({
    description: 'Anything, by its id.',
    type: NodeRef,
    nullable: true,
    args: { id: t.arg.id({ required: true, description: 'Any id that this server issued.' }) },
    resolve: (_, { id }, { services, viewer }) => services.graph.node(viewer, id),
  }),
);
