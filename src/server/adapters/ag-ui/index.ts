import type { Run } from '../../../domain/records/run.ts';
import type { Viewer } from '../../../domain/viewer.ts';
import type { Gateway } from '../../gateway.ts';
import { eventStreamReply, type Reply, type RouteRequest } from '../../routes/route.ts';
import { submitAnswers } from '../answers.ts';
import { type Chat, openChat, stopChat, unfinishedTurns } from '../chat.ts';
import { toEventStream } from '../event-stream.ts';
import { readHistory } from '../history.ts';
import { submitPrompt } from '../prompts.ts';
import { type FollowOptions, followTurn } from '../turn/follow.ts';
import { readThreadData } from '../turn/thread-data.ts';
import { type RunIds, toEvents, toMessages } from './events.ts';
import { readRequest, shownIn } from './request.ts';

async function* turnEvents(chat: Chat, turn: Run, ids: RunIds, options: FollowOptions) {
  for await (const event of followTurn(chat, turn, options)) yield* toEvents(event, ids);
}

/** A request with nothing new gets the stored conversation, and then the rest of the turn that is under way. */
async function snapshotAndFollow(chat: Chat, ids: RunIds, waitForTasks: boolean) {
  // Read first, so that a turn which ends meanwhile is still followed to its end.
  const [turn] = await unfinishedTurns(chat);
  const messages = toMessages(await readHistory(chat));
  const data = turn ? null : await readThreadData(chat, chat.thread);
  return (async function* () {
    yield { type: 'MESSAGES_SNAPSHOT', messages };
    if (turn) yield* turnEvents(chat, turn, ids, { shown: shownIn(messages), waitForTasks });
    if (!data) return;
    yield* toEvents({ type: 'data', data }, ids);
    yield { type: 'RUN_FINISHED', ...ids, outcome: { type: 'success' } };
  })();
}

export function createAgUiAdapter(gateway: Gateway) {
  return {
    async run(request: RouteRequest, viewer: Viewer): Promise<Reply> {
      const { threadId, runId, prompt, answers, shown, waitForTasks } = await readRequest(await request.json());
      const ids = { threadId, runId };
      const chat = await openChat(gateway, request, viewer, threadId);
      const answered = await submitAnswers(chat, answers);
      const turn = prompt ? await submitPrompt(chat, prompt) : answered;
      const rest = turn
        ? turnEvents(chat, turn, ids, { shown, waitForTasks })
        : await snapshotAndFollow(chat, ids, waitForTasks);
      async function* events() {
        yield { type: 'RUN_STARTED', ...ids };
        yield* rest;
      }
      return eventStreamReply(toEventStream(events()));
    },

    stop: (request: RouteRequest, viewer: Viewer): Promise<Reply> => stopChat(gateway, request, viewer),
  };
}
