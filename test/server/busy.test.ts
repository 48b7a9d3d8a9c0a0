import { connect } from 'node:net';
import { expect, it } from 'vitest';
import { dialect } from '../support/database.ts';
import { ownServer } from '../support/own-server.ts';
import { startServer } from '../support/server.ts';

const CALLERS = 100;

it('accepts a crowd of connections within a few commits, and goes on committing', async () => {
  const { host } = await startServer();
  const { thread } = await host.threads.create();
  let accepted = 0;
  const { server, port } = await ownServer();
  server.on('connection', () => accepted++);

  for (let caller = 0; caller < CALLERS; caller++) connect(port, '127.0.0.1').resume();
  let commits = 0;
  while (accepted < CALLERS) await host.state.save({ threadId: thread.id, set: { commits: ++commits } });

  expect(commits).toBeLessThan(CALLERS / 10);
  // The whole crowd may get in while PostgreSQL works on the first commit.
  if (dialect === 'sqlite') expect(commits).toBeGreaterThan(1);
});
