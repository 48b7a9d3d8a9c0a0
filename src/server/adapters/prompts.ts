import { ASK_TOOL_NAME } from '../../config/agents/tools/index.ts';
import { answerOf } from '../../domain/conversation.ts';
import { notFound, Refusal } from '../../domain/errors.ts';
import { checkLimit, checkText } from '../../domain/limits.ts';
import type { Message } from '../../domain/records/message.ts';
import type { Run } from '../../domain/records/run.ts';
import type { Thread } from '../../domain/records/thread.ts';
import { acceptClientTools } from '../../services/request/client-tools.ts';
import { callerFactsFor } from '../../services/request/prompt.ts';
import { digest } from '../../store/tables/records.ts';
import { type Chat, cancelTurns, openSessionOf, unfinishedTurns } from './chat.ts';
import type { Prompt } from './input.ts';
import { isPlain, planFor } from './prompt-plan.ts';
import { waitingCalls } from './turn/parts.ts';

const isConflict = (error: unknown): boolean => error instanceof Refusal && error.code === 'CONFLICT';

async function storeFiles({ config, services, viewer, thread }: Chat, { files }: Prompt): Promise<string[]> {
  checkLimit(config.limits, 'attachmentsPerMessage', files.length, 'The number of files');
  const ids: string[] = [];
  for (const file of files) {
    if (typeof file === 'string') ids.push(file);
    else ids.push((await services.attachments.save(viewer, { ...file, threadId: thread?.id })).attachment.id);
  }
  return ids;
}

/** The session is opened with no prompt, so that every copy of a request uses one idempotency key of one mutation. */
async function sessionFor(chat: Chat, thread: Thread): Promise<string> {
  const { services, viewer, agent, related } = chat;
  const open = await openSessionOf(chat, thread);
  if (open !== null) return open;
  try {
    return (await services.sessions.spawn(viewer, { agent, threadId: thread.id })).session.id;
  } catch (error) {
    const winner = isConflict(error) && (await openSessionOf(chat, await related.thread(thread.id)));
    if (!winner) throw error;
    return winner;
  }
}

/** These frontends declare their tools with every request, also those that the agent has or does not want. */
function toolsToDeclare({ config, agent }: Chat, { tools }: Prompt): Prompt['tools'] {
  const found = config.agents.get(agent);
  if (!found || !('acceptClientTools' in found) || !found.acceptClientTools) return [];
  const own = [...Object.keys(found.tools), ...found.subAgents, ASK_TOOL_NAME];
  return tools.filter(({ name }) => !own.includes(name));
}

/** A user who writes on has passed over what the running turn asks of them, and that turn would wait for days. */
async function passesOverTurn(chat: Chat): Promise<boolean> {
  const [running] = await unfinishedTurns(chat);
  return running !== undefined && (await waitingCalls(chat, running)).length > 0;
}

async function start(chat: Chat, prompt: Prompt, replaces: Message | null): Promise<Run> {
  const { config, services, viewer } = chat;
  const repeated = prompt.intent === 'regenerate' ? replaces : null;
  const text = repeated ? answerOf(repeated) : prompt.text;
  const clientTools = toolsToDeclare(chat, prompt);
  // The service checks these too, but by then a new chat would have its thread.
  checkText(config.limits, text, 'prompt');
  callerFactsFor(config.limits, viewer, prompt.clientContext);
  acceptClientTools(config.limits, config.agents.get(chat.agent), clientTools);
  const attachmentIds = repeated ? repeated.attachments.map(({ id }) => id) : await storeFiles(chat, prompt);
  const thread = chat.thread ?? (await services.threads.create(viewer, { externalId: chat.id })).thread;
  const sessionId = await sessionFor(chat, thread);
  if (replaces) await cancelTurns(chat);
  // A retry of a prompt that never joined the conversation must not get that try's run back.
  const occasion = replaces?.id ?? (prompt.intent === 'regenerate' ? thread.lastSequence : null);
  const { run } = await services.sessions.query(viewer, {
    sessionId,
    prompt: text,
    attachmentIds,
    clientMessageId: prompt.id,
    clientContext: prompt.clientContext,
    clientTools,
    replaceFromMessageId: replaces?.id,
    whenBusy: (await passesOverTurn(chat)) ? 'replace' : 'queue',
    idempotencyKey: digest([thread.id, prompt.id, occasion]),
  });
  if (!run) throw notFound('thread');
  return run;
}

async function findTurn({ related }: Chat, runId: string): Promise<Run> {
  const turn = await related.run(runId);
  if (!turn) throw notFound('thread');
  return turn;
}

/** Resolves with the prompt's turn. A request that is sent twice gets the same turn. */
export async function submitPrompt(chat: Chat, prompt: Prompt): Promise<Run> {
  const plan = (await isPlain(chat, prompt)) ? { replaces: null } : await planFor(chat, prompt);
  if ('runId' in plan) return findTurn(chat, plan.runId);
  try {
    return await start(chat, prompt, plan.replaces);
  } catch (error) {
    // Another copy of the request may have got there first.
    const thread = chat.thread ?? (await chat.services.threads.byExternalId(chat.viewer, chat.id));
    const won = error instanceof Refusal && (await planFor({ ...chat, thread }, { ...prompt, intent: 'send' }));
    if (won && 'runId' in won && won.runId !== plan.replaces?.runId) return findTurn(chat, won.runId);
    throw error;
  }
}
