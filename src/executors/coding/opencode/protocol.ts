import { z } from 'zod';

// As much of the events of `opencode serve` as is used. The package @opencode-ai/sdk has the types of all of them.

const id = z.string();
const tokens = z.number().nonnegative();

export const messageError = z.object({
  name: z.string(),
  data: z.object({ message: z.string().optional(), statusCode: z.number().optional() }).catch({}),
});
export type MessageError = z.output<typeof messageError>;

const assistantMessage = z.object({
  id,
  role: z.literal('assistant'),
  providerID: z.string(),
  modelID: z.string(),
  summary: z.boolean().optional(),
  time: z.object({ completed: z.number().optional() }),
});
export type AssistantMessage = z.output<typeof assistantMessage>;

const anyPart = z.object({ id, messageID: id, sessionID: id });

const toolPart = anyPart.extend({
  type: z.literal('tool'),
  tool: z.string(),
  callID: id,
  state: z.object({
    status: z.string(),
    input: z.unknown().optional(),
    output: z.unknown().optional(),
    error: z.unknown().optional(),
  }),
});
export type ToolPart = z.output<typeof toolPart>;

const stepFinish = anyPart.extend({
  type: z.literal('step-finish'),
  reason: z.string(),
  cost: z.number().lt(1e9).catch(0),
  tokens: z.object({
    input: tokens,
    output: tokens,
    reasoning: tokens,
    cache: z.object({ read: tokens, write: tokens }),
  }),
});
export type StepFinish = z.output<typeof stepFinish>;

const part = z.discriminatedUnion('type', [
  anyPart.extend({ type: z.enum(['text', 'reasoning']), text: z.string() }),
  toolPart,
  stepFinish,
]);
export type Part = z.output<typeof part>;

// OpenCode waits for the answer to a request, so a fault in a detail must not lose the request.

const permissionRequest = z.object({
  id,
  permission: z.string().catch('unknown'),
  patterns: z.array(z.string()).catch([]),
  metadata: z.record(z.string(), z.unknown()).catch({}),
  tool: z.object({ messageID: id, callID: id }).optional().catch(undefined),
});
export type PermissionRequest = z.output<typeof permissionRequest>;

const questionRequest = z.object({
  id,
  questions: z.array(z.object({ question: z.string(), options: z.array(z.object({ label: z.string() })) })).catch([]),
});
export type QuestionRequest = z.output<typeof questionRequest>;

const retry = z.object({ type: z.literal('retry'), message: z.string(), next: z.number() });

const eventOf = <Type extends string, Properties extends z.ZodType>(type: Type, properties: Properties) =>
  z.object({ type: z.literal(type), properties });

export const event = z.discriminatedUnion('type', [
  eventOf('message.updated', z.object({ info: assistantMessage })),
  eventOf('message.part.updated', z.object({ part })),
  eventOf('message.part.delta', z.object({ partID: id, field: z.literal('text'), delta: z.string() })),
  eventOf('session.status', z.object({ sessionID: id, status: retry })),
  eventOf('session.error', z.object({ sessionID: id, error: messageError })),
  eventOf('session.updated', z.object({ info: z.object({ metadata: z.object({ threadhostEcho: id }) }) })),
  eventOf('permission.asked', permissionRequest),
  eventOf('question.asked', questionRequest),
]);
export type Event = z.output<typeof event>;
