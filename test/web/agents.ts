import { z } from 'zod';
import type { ThreadhostConfig } from '../../src/index.ts';
import { type Script, startScriptedModel } from '../support/scripted-model.ts';

/** `assistant` follows the script, and must ask before it uses `refund`. */
export async function withAssistant(script: Script) {
  const model = await startScriptedModel(script);
  const refunds: unknown[] = [];
  const refund = {
    description: 'Refunds an order.',
    inputSchema: z.object({ order: z.string() }),
    run(input: unknown) {
      refunds.push(input);
      return 'Refund issued';
    },
  };
  const config = {
    providers: { local: model.provider() },
    prices: { 'local/large': { input: '1000', output: '2000' } },
    agents: { assistant: { executor: 'model', model: 'local/large', tools: { refund } } },
  } satisfies ThreadhostConfig;
  return { model, config, refunds };
}

export const asksToRefund: Script = ({ toolResults }) =>
  toolResults.length > 0
    ? `The tool said: ${toolResults[0]}`
    : ['Let me see.', { tool: 'refund', input: { order: 'A-17' } }];
