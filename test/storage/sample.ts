import { once } from 'node:events';
import type { ConfigInput } from '../../src/config/schema.ts';
import type { TestClient } from '../support/client.ts';
import type { Script } from '../support/scripted-model/script.ts';
import type { ScriptedModel } from '../support/scripted-model/server.ts';

export const ODD_TEXT = 'Grüße 🌍 שלום \0 \ud800 \\ " ?';

export const script: Script = ({ prompt, messages }) => {
  if (prompt === 'Fail') return { status: 400, message: 'No.' };
  if (prompt === 'Order' && messages.at(-1)?.role === 'user') return [{ tool: 'order', input: { item: ODD_TEXT } }];
  return [{ reasoning: 'Thinking.' }, 'Done.', { usage: { input: 1000, output: 7, cacheRead: 900 } }];
};

/** The agents of the sample. `slow` outlasts a server that `stalls`, and answers in any other. */
export const sampleConfig = (model: ScriptedModel, { stalls = false } = {}): ConfigInput => ({
  providers: { local: model.provider() },
  prices: { 'local/m': { input: '10', output: '0.000000123', cacheRead: '1' } },
  agents: {
    clerk: {
      executor: 'model',
      model: 'local/m',
      tools: { order: { description: 'Orders.', run: () => ({ number: 7 }) } },
    },
    review: { executor: 'pipeline', pipeline: { sequence: ['clerk', 'echo'] } },
    slow: {
      executor: 'code',
      idempotent: true,
      run: async ({ signal }) => (stalls && (await once(signal, 'abort')) ? '' : 'At last'),
    },
  },
});

const EVERYTHING = `query ($first: ID!, $fork: ID!, $deleted: ID!) {
  first: thread(id: $first) { ...Whole }
  fork: thread(id: $fork) { ...Whole }
  deleted: thread(id: $deleted) { id }
  runs(first: 20, filter: { agent: "outside" }) { nodes { ...Kept } }
  runStatistics { totalCost { usd } }
}
fragment Whole on Thread {
  id externalId ownerId title metadata createdAt lastSequence forkedFrom { id }
  session { id agentName status createdAt budgetUsd totalCost { usd } }
  totalCost { usd unpricedRuns usage { inputTokens outputTokens cacheReadTokens } }
  checkpoints(first: 20) { nodes { id version turnCount values } }
  messages(first: 20) { nodes { id role text parts {
    ... on TextPart { channel text } ... on ToolCall { id name input output status } } } }
  tasks(first: 20) { nodes { id name status result error } }
  runs(first: 20) { nodes { ...Kept steps { ...Kept } } }
  events(first: 200, background: true) { __typename sequence createdAt runId ... on TextDelta { offset text } }
}
fragment Kept on Run {
  id kind status agentName prompt output modelId eventCount createdAt completedAt
  error { code message } cost { usd source complete } usage { inputTokens outputTokens }
}`;

export type Sample = Awaited<ReturnType<typeof writeSample>>;

/** Fills a server that stalls with rows of every table and kind, and notes what it then answers. */
export async function writeSample(server: TestClient) {
  const { thread } = await server.createThread({ externalId: 'ticket-7', ownerId: ODD_TEXT, title: ODD_TEXT });
  const threadId = thread.id;
  const first = { threadId, agent: 'clerk', prompt: 'Order', budgetUsd: '5', idempotencyKey: 'first', wait: true };
  const { session, run } = await server.spawnSession(first);
  await server.answerApproval({ toolCallId: run.pendingApprovals[0]!.id, decision: 'ALLOW' });
  await server.finished(run.id);
  await server.saveState({ threadId, set: { [ODD_TEXT]: [1, null], old: 1 } });
  const { checkpoint } = await server.saveState({ threadId, set: { _hidden: ODD_TEXT }, remove: ['old'] });
  await server.dispatchTask({
    threadId,
    name: 'review',
    agent: 'review',
    input: 'Look',
    delivery: 'NEXT_TURN',
    wait: true,
  });
  for (const prompt of ['Fail', ODD_TEXT]) await server.querySession({ sessionId: session.id, prompt, wait: true });
  const fork = await server.forkThread({ checkpointId: checkpoint.id });
  await server.closeSession({ sessionId: fork.session.id });

  const deleted = (await server.createThread({})).thread.id;
  const external = await server.startRun({ threadId: deleted, agent: 'outside' });
  await server.completeRun({
    runId: external.run.id,
    status: 'COMPLETED',
    output: 'Erased',
    costUsd: '12345.000000000001',
  });
  await server.deleteThread({ threadId: deleted });

  const { token } = await server.createToken({ scope: 'CHAT', ownerId: ODD_TEXT });
  const revoked = await server.createToken({ scope: 'READ' });
  await server.revokeToken({ tokenId: revoked.tokenId });

  const slow = await server.spawnSession({ agent: 'slow', prompt: 'One' });
  const queued = await server.querySession({ sessionId: slow.session.id, prompt: 'Two' });
  await server.runWhen(slow.run.id, ({ status }) => status === 'RUNNING');

  const variables = { first: threadId, fork: fork.thread.id, deleted };
  return {
    reading: { query: EVERYTHING, variables, answer: await server.request(EVERYTHING, variables) },
    first: { input: first, runId: run.id, sessionId: session.id },
    tokens: { live: token, revoked: revoked.token },
    unfinishedRunIds: [slow.run.id, queued.run.id],
  };
}
