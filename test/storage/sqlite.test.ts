import { cpSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createHost } from '../../src/index.ts';
import { run as command } from '../cli/command.ts';
import { dialect } from '../support/database.ts';
import { spawnServer, startServer, temporaryFolder } from '../support/server.ts';

describe.runIf(dialect === 'sqlite')('on SQLite', () => {
  it('a write lock held past the timeout costs no acknowledged write, and no restart', async () => {
    const server = await spawnServer();
    const threadId = (await server.createThread({})).thread.id;
    await server.saveState({ threadId, set: { before: 1 } });
    const other = new Sqlite(join(server.dataDir, 'threadhost.db'));
    onTestFinished(() => void other.close());

    other.exec('BEGIN IMMEDIATE');
    const refused = expect(server.saveState({ threadId, set: { during: 2 } })).rejects.toThrow();
    expect((await server.thread(threadId)).state?.values).toEqual({ before: 1 });
    await refused;
    other.exec('ROLLBACK');

    await server.saveState({ threadId, set: { after: 3 } });
    await server.restart();
    expect((await server.thread(threadId)).state?.values).toEqual({ before: 1, after: 3 });
  });

  it('a second server is refused, and so is a role that needs others', async () => {
    const { dataDir } = (await startServer()).config;
    await expect(createHost({ dataDir }, { env: {} })).rejects.toThrow(/Another server.*PostgreSQL/);
    await expect(createHost({ dataDir: temporaryFolder(), role: 'api' }, { env: {} })).rejects.toThrow(
      /--database-url/,
    );
  });

  it('threadhost backup copies a store that is being written, and a server starts from the copy', async () => {
    const server = await startServer();
    const { run } = await server.spawnSession({ agent: 'echo', prompt: 'Keep this', wait: true });
    const folder = temporaryFolder();
    let isCopying = true;
    const writing = (async () => {
      while (isCopying) await server.spawnSession({ agent: 'demo', prompt: 'Meanwhile', wait: true });
    })();

    const copied = await command(['backup', 'nightly é/copy.db', '--data-dir', server.config.dataDir], { cwd: folder });
    isCopying = false;
    await writing;
    expect(copied).toMatchObject({ status: 0, stderr: '' });
    expect(readdirSync(join(folder, 'nightly é'))).toEqual(['copy.db']);
    expect(statSync(join(folder, 'nightly é/copy.db')).mode & 0o777).toBe(0o600);

    const dataDir = temporaryFolder();
    cpSync(join(folder, 'nightly é/copy.db'), join(dataDir, 'threadhost.db'));
    const restored = await startServer({ dataDir });
    expect(await restored.thread(run.threadId)).toEqual(await server.thread(run.threadId));
  });

  it('threadhost backup overwrites nothing, and makes no store where there is none', async () => {
    const { dataDir } = (await startServer()).config;
    const cwd = temporaryFolder();
    writeFileSync(join(cwd, 'copy.db'), 'mine');

    const [taken, missing] = await Promise.all([
      command(['backup', 'copy.db', '--data-dir', dataDir], { cwd }),
      command(['backup', 'other.db'], { cwd }),
    ]);
    expect(taken).toMatchObject({ status: 1, stderr: expect.stringContaining('copy.db exists') });
    expect(missing).toMatchObject({ status: 1, stderr: expect.stringContaining('There is no store') });
    expect(readdirSync(cwd)).toEqual(['copy.db']);
  });
});
