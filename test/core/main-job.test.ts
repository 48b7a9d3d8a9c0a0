import { describe, expect, it } from 'vitest';
import { FollowTasksDocument } from '../generated/graphql.ts';
import { TRANSPORTS } from '../support/client.ts';
import { spawnServer, startServer } from '../support/server.ts';

// Split, so that no scanner takes this file for a leak.
const MADE_UP_KEY = ['AKIA', 'Z7Q4R2T6V8X3N5LM'].join('');

describe('with no configuration', () => {
  it.each(TRANSPORTS)(
    'the command streams the answer, and the check lands in the state, over %s',
    async (transport) => {
      const server = await spawnServer();
      const { run } = await server.spawnSession({ agent: 'demo', prompt: 'Hello there' });
      const tasks = server.subscribe(FollowTasksDocument, { threadId: run.threadId }, transport);
      expect(await tasks.find({ taskStatus: 'COMPLETED' })).toMatchObject({
        stateKey: 'compliance_check:result',
        value: 'No violations detected',
      });
      const thread = await server.thread(run.threadId);
      expect(thread.messages.nodes.map(({ role, text }) => [role, text])).toEqual([
        ['USER', 'Hello there'],
        ['ASSISTANT', 'Hello there'],
      ]);
      expect(thread.state).toMatchObject({
        turnCount: 1,
        values: { 'compliance_check:result': 'No violations detected' },
      });
      expect(thread.tasks.nodes).toMatchObject([{ triggeredBy: { id: run.id }, run: { cost: null } }]);
    },
  );

  it('a cloud key in the prompt gives a finding that does not repeat it', async () => {
    const server = await startServer();
    const { run } = await server.spawnSession({ agent: 'demo', prompt: `My key is ${MADE_UP_KEY}` });
    const { value } = await server.follow(run.threadId).find({ key: 'compliance_check:result' });
    expect(value).toMatch(/AWS/);
    expect(value).not.toContain(MADE_UP_KEY);
  });
});
