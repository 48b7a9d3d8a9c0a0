import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { schemaOf } from '../support/database.ts';
import { queryPostgres } from '../support/postgres-cluster.ts';
import { startServer } from '../support/server.ts';

const TABLES = ['Thread', 'Run', 'Message', 'Event', 'Checkpoint', 'StateEntry'];

/** PostgreSQL's files also hold dead rows until a vacuum, so there the live ones are added up. */
async function storedBytes({ dataDir, databaseUrl }: { dataDir: string; databaseUrl?: string }) {
  if (!databaseUrl) return statSync(join(dataDir, 'threadhost.db')).size;
  const sizes = TABLES.map((table) => `(SELECT SUM(pg_column_size(t.*)) FROM ${schemaOf(databaseUrl)}."${table}" t)`);
  return Number((await queryPostgres(databaseUrl, `SELECT ${sizes.join(' + ')} AS bytes`))[0].bytes);
}

it('200 more turns of 1 KB about double the stored bytes, and early checkpoints still read back', {
  timeout: 180_000,
}, async () => {
  const note = {
    executor: 'code',
    run: ({ input, setState }: any) => setState({ last: input }).then(() => input),
  } as const;
  const server = await startServer({ agents: { note } });
  const { session } = await server.spawnSession({ agent: 'note' });
  const promptOf = (turn: number) => `${turn} `.padEnd(1024, 'x');
  const sizes: number[] = [];
  for (let turn = 1; turn <= 400; turn++) {
    await server.host.sessions.query({ sessionId: session.id, prompt: promptOf(turn), wait: true });
    if (turn % 200 !== 0) continue;
    await server.stop();
    sizes.push(await storedBytes(server.config));
    await server.restart();
  }
  expect(sizes[1]! / sizes[0]!).toBeGreaterThan(1.7);
  expect(sizes[1]! / sizes[0]!).toBeLessThan(2.2);
  const query = 'query ($id: ID!) { thread(id: $id) { checkpoints(last: 1) { nodes { version values } } } }';
  const { thread } = await server.request(query, { id: session.thread.id });
  expect(thread.checkpoints.nodes).toEqual([{ version: 1, values: { last: promptOf(1) } }]);
});
