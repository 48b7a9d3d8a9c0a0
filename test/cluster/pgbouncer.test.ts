import { spawn } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { FollowActivityDocument } from '../generated/graphql.ts';
import { newDatabase } from '../support/database.ts';
import { endProgram, freePort, logged, unprivileged, unprivilegedFolder } from '../support/postgres-cluster.ts';
import { findProgram, requires } from '../support/requirements.ts';
import { heldAgent, newCluster } from './cluster.ts';

const pgbouncer = findProgram('pgbouncer') ?? ['/usr/sbin/pgbouncer'].find((path) => existsSync(path));

/** Resolves with the URL of the same database, through the pooler. */
async function startPgBouncer(databaseUrl: string) {
  const url = new URL(databaseUrl);
  const folder = unprivilegedFolder('threadhost-pgbouncer-');
  const port = await freePort();
  const settings = [
    ['[databases]', `postgres = host=127.0.0.1 port=${url.port} user=postgres`],
    ['[pgbouncer]', 'listen_addr = 127.0.0.1', `listen_port = ${port}`, 'unix_socket_dir =', 'auth_type = any'],
    // Round robin, so that nothing works only because a client happened to get its last connection again.
    ['pool_mode = transaction', 'default_pool_size = 8', 'server_round_robin = 1', ''],
  ];
  writeFileSync(join(folder, 'pgbouncer.ini'), settings.flat().join('\n'));
  const program = spawn(pgbouncer as string, ['pgbouncer.ini'], { ...unprivileged, cwd: folder, env: {} });
  onTestFinished(() => endProgram(program, 'SIGKILL').then(() => rmSync(folder, { recursive: true })));
  await logged(program, 'process up');
  url.port = String(port);
  return url.href;
}

it.runIf(requires('PgBouncer', pgbouncer))(
  'works behind PgBouncer in transaction mode, where LISTEN hears nothing',
  async () => {
    const held = heldAgent();
    const databaseUrl = await startPgBouncer(newDatabase().databaseUrl as string);
    const cluster = newCluster({ databaseUrl, agents: { held: held.agent } });
    const [api, other] = await Promise.all([cluster.start('api'), cluster.start('api'), cluster.start('worker')]);
    const activity = other.subscribe(FollowActivityDocument);

    const demos = await Promise.all(
      Array.from({ length: 20 }, () => api.spawnSession({ agent: 'demo', prompt: 'Hi' })),
    );
    for (const { run } of demos) await other.follow(run.threadId).find({ key: 'compliance_check:result' });

    const { run } = await api.spawnSession({ agent: 'held', prompt: 'Go' });
    const call = await held.call();
    call.write('Streaming');
    await other.follow(run.threadId).find({ text: 'Streaming' });
    await activity.find({ threadId: run.threadId });

    expect((await other.cancelRun({ runId: run.id })).run).toMatchObject({ status: 'CANCELED', output: 'Streaming' });
    expect(call.signal.aborted).toBe(true);
  },
);
