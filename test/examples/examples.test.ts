import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { drive } from '../models/driver.ts';
import { forever, type Script, startScriptedModel } from '../support/scripted-model.ts';
import { spawnServer } from '../support/server.ts';

/** Starts an example as its README says, and sends the README's own operations. */
async function startExample(name: string, script: Script) {
  const fileOf = (file: string) => fileURLToPath(new URL(`../../examples/${name}/${file}`, import.meta.url));
  const model = await startScriptedModel(script);
  const args = ['--config', fileOf('threadhost.config.ts')];
  const server = await spawnServer({}, { args, env: { MODEL_URL: model.baseUrl } });
  const readme = readFileSync(fileOf('README.md'), 'utf8');
  const send = (operation: string, variables = {}) =>
    server.request(new RegExp(`^(mutation|query) ${operation}\\b.*?^}`, 'ms').exec(readme)![0], variables);
  return { model, server, send, ...drive(server) };
}

describe('the support chat', () => {
  it('looks an order up, refunds it once allowed, and checks the turn', async () => {
    const { model, send, stateKey } = await startExample('support-chat', ({ system, toolResults: [result] }) => {
      if (system.startsWith('Check the exchange')) return '{"compliant":true,"violations":[]}';
      if (!result) return [{ tool: 'look_up_order', input: { orderId: 'A-1001' } }];
      return result.includes('Desk lamp')
        ? [{ tool: 'refund_order', input: { orderId: 'A-1001', reason: 'Broken' } }]
        : result;
    });

    const { run } = (await send('AskForRefund')).spawnSession;
    expect(run).toMatchObject({ status: 'AWAITING_INPUT', pendingApprovals: [{ name: 'refund_order' }] });
    await send('Allow', { toolCallId: run.pendingApprovals[0].id });
    await stateKey(run, 'compliance_check:result');

    expect((await send('Outcome', { threadId: run.threadId })).thread.state.values).toEqual({
      refund: { orderId: 'A-1001', reason: 'Broken', amountUsd: 49 },
      'compliance_check:result': { compliant: true, violations: [] },
    });
    expect(model.requests.at(-1)!.prompt).toContain('Assistant: Refunded $49.');
  });
});

describe('the research pipeline', () => {
  it('fans out and joins, leaves a gap for a failed question, and outlives a kill', async () => {
    let stallsWriter = false;
    const { model, server, send, task, until, stateKey } = await startExample(
      'research-pipeline',
      ({ system, prompt }) => {
        if (system.startsWith('Split')) return '{"questions":["Cost?","Noise?","Cold?"]}';
        if (system.startsWith('Answer')) return prompt === 'Noise?' ? { status: 400 } : `On ${prompt}`;
        if (system.startsWith('List')) return 'None.';
        return stallsWriter ? [forever()] : `Report on ${prompt}`;
      },
    );
    const result = { report: 'Report on ["On Cost?","Not answered: Noise?","On Cold?"]', doubts: 'None.' };

    const { thread } = (await send('NewThread')).createThread;
    expect((await send('Research', { threadId: thread.id })).dispatchTask.task.result).toEqual(result);

    stallsWriter = true;
    const run = await until(await task('research', 'Boilers', { wait: false }), ({ steps }) =>
      steps.some(({ agentName, status }) => agentName === 'critic' && status === 'COMPLETED'),
    );
    await model.request(11);
    stallsWriter = false;
    await server.restart();

    expect(await stateKey(run, 'research:result')).toEqual(result);
    expect(model.requests.slice(12)).toMatchObject([{ system: expect.stringContaining('The plan was: {"questions"') }]);
  });
});
