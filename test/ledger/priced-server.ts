import type { ConfigInput } from '../../src/config/schema.ts';
import {
  type CompleteRunInput,
  ReadLedgerRunsDocument,
  ReadStatisticsDocument,
  type RunFilter,
} from '../generated/graphql.ts';
import type { TestClient } from '../support/client.ts';
import { type Script, startScriptedModel } from '../support/scripted-model.ts';
import { startServer } from '../support/server.ts';

/** At the scripted model's usual 10 and 5 tokens, a call costs $0.10 on the large model and $0.05 on the small one. */
export const PRICES = {
  'local/large': { input: '5000', output: '10000' },
  'local/small': { input: '2500', output: '5000' },
};

export const ASSISTANT = {
  executor: 'model',
  model: 'local/large',
  tools: { look: { description: 'Looks.', effect: 'read', run: () => 'Seen.' } },
} as const;

/** A server with the agent `assistant`, which has the tool `look`, and the model behind it. */
export async function startPricedServer(script?: Script, config: ConfigInput = {}) {
  const model = await startScriptedModel(script);
  const server = await startServer({
    providers: { local: model.provider() },
    prices: PRICES,
    ...config,
    agents: { assistant: ASSISTANT, ...config.agents },
  });
  return { server, model };
}

export const statisticsOf = async (client: TestClient, filter?: RunFilter, top?: number) =>
  (await client.request(ReadStatisticsDocument, { filter, top })).runStatistics;

export const runsOf = async (client: TestClient, filter?: RunFilter) =>
  (await client.request(ReadLedgerRunsDocument, { filter })).runs.nodes;

type Recording = Partial<CompleteRunInput> & { agent?: string; ownerId?: string; threadId?: string };

/** Starts and completes an external run, by default in a thread of its own. */
export async function recordRun(
  client: TestClient,
  { agent = 'backend', ownerId, threadId, ...completion }: Recording = {},
) {
  threadId ??= (await client.createThread({ ownerId })).thread.id;
  const { run } = await client.startRun({ threadId, agent });
  return (await client.completeRun({ runId: run.id, status: 'COMPLETED', ...completion })).run;
}
