import { defineConfig, defineTool } from 'threadhost';
import { z } from 'zod';

const model = `local/${process.env.MODEL ?? 'qwen3'}`;

// Stands in for your own database.
const orders = new Map([
  ['A-1001', { item: 'Desk lamp', totalUsd: 49, status: 'delivered' }],
  ['A-1002', { item: 'Office chair', totalUsd: 320, status: 'shipped' }],
]);

function findOrder(orderId: string) {
  const order = orders.get(orderId);
  if (!order) throw new Error(`There is no order ${orderId}.`);
  return order;
}

const lookUpOrder = defineTool({
  description: 'Gives the item, total and status of an order.',
  inputSchema: z.object({ orderId: z.string() }),
  effect: 'read',
  run: ({ orderId }) => findOrder(orderId),
});

const refundOrder = defineTool({
  description: 'Refunds an order in full.',
  inputSchema: z.object({ orderId: z.string(), reason: z.string() }),
  async run({ orderId, reason }, { setState }) {
    const order = findOrder(orderId);
    if (order.status === 'refunded') throw new Error(`Order ${orderId} was refunded already.`);
    order.status = 'refunded';
    await setState({ refund: { orderId, reason, amountUsd: order.totalUsd } });
    return `Refunded $${order.totalUsd}.`;
  },
});

export default defineConfig({
  providers: {
    local: {
      type: 'openai-compatible',
      baseUrl: process.env.MODEL_URL ?? 'http://127.0.0.1:11434/v1',
      apiKeyEnv: 'MODEL_KEY',
    },
  },
  agents: {
    support: {
      executor: 'model',
      description: 'Answers questions about orders.',
      model,
      systemPrompt: 'You help {customer?} with orders. Look an order up before you speak about it.',
      tools: { look_up_order: lookUpOrder, refund_order: refundOrder },
      historyLimit: { tokens: 16_000 },
      onTurnComplete: [{ task: 'compliance_check', agent: 'compliance' }],
    },
    compliance: {
      executor: 'model',
      description: 'Checks an exchange against the support policy.',
      model,
      systemPrompt:
        'Check the exchange. Support may not promise a delivery date or ask for a card number. Answer in JSON.',
      outputSchema: z.object({ compliant: z.boolean(), violations: z.array(z.string()) }),
    },
  },
});
