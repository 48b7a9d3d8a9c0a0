import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { resolveConfig } from '../../src/config/load/resolve.ts';
import { backUpSqlite } from '../../src/store/admin/backup.ts';
import { openDatabase } from '../../src/store/open.ts';
import { Erasures } from '../../src/store/owners/erasures.ts';
import { openSession, wait, withModel } from '../core/fixture.ts';
import { setClock } from '../ledger/clock.ts';
import type { TestClient } from '../support/client.ts';
import { dialect } from '../support/database.ts';
import { upload } from '../support/files.ts';
import { forever, gate, type Script } from '../support/scripted-model.ts';
import { startServer, temporaryFolder } from '../support/server.ts';
import { tablesHolding } from '../support/stored-text.ts';
import { dataOf, eventually, threadSaying } from './support.ts';

const script: Script = ({ prompt, toolResults }) => {
  const name = /zelda|quentin/.exec(prompt)?.[0];
  if (prompt.includes('Stall')) return [`Stalling for ${name}`, forever()];
  return toolResults.length > 0 ? `Noted for ${name}` : [{ tool: 'note', input: { name } }];
};

function startSample(more = {}) {
  const tools = { note: { description: 'Notes.', effect: 'other', run: (input: object) => input } };
  return withModel(
    script,
    { attachments: { openToChat: true }, ...more },
    { tools, memory: true, permissionMode: 'prompt' },
  );
}

/** Leaves the owner's id in every kind of record that there is. */
async function leaveTraces(server: TestClient, name: string) {
  const token = await server.withToken({ scope: 'CHAT', ownerId: name, name, claims: { name } });
  const data = dataOf(token);
  await data.saveMemory({ text: `Called ${name}` });
  const { threadId, ask } = await openSession(token, { metadata: { name } });
  const attachmentIds = [(await upload(token, `${name}.txt`, 'text/plain', `File of ${name}`)).id];
  const run = await ask(`I am ${name}`, { attachmentIds, clientContext: { name }, idempotencyKey: name, ...wait });
  const { pendingApprovals } = await token.request('{ pendingApprovals { nodes { id } } }');
  await token.answerApproval({ toolCallId: pendingApprovals.nodes[0].id, decision: 'ALLOW' });
  await server.finished(run.id);
  await server.saveState({ threadId, set: { [name]: name } });
  await server.dispatchTask({ threadId, name: 't', agent: 'echo', input: name, ...wait });
  await data.rate({ messageId: (await data.searchPage({ text: 'noted' })).nodes[0].id, rating: 'UP', comment: name });
  await dataOf(server).createSchedule({ threadId, name: 's', agent: 'echo', input: name, cron: '@yearly' });
  const guest = await server.withToken({ scope: 'CHAT', threadId, name, claims: { name } });
  await token.forkThread({ beforeMessageId: (await data.searchPage({ text: 'I am' })).nodes[0].id });
  return { token, guest, threadId, run, ask };
}

async function exportAll(server: TestClient, ownerId: string, first: number) {
  const pages = [await dataOf(server).exportOwner({ ownerId, first })];
  for (let after = pages[0].nextCursor; after; after = pages.at(-1).nextCursor) {
    pages.push(await dataOf(server).exportOwner({ ownerId, first, after }));
  }
  return { pages, records: pages.flatMap(({ records }) => records) };
}

describe('exportOwner', () => {
  it("gives every kind of record, the same in pages of any size, and nobody else's", async () => {
    const { server } = await startSample();
    const { token, threadId } = await leaveTraces(server, 'zelda');
    await leaveTraces(server, 'quentin');
    const { records } = await exportAll(server, 'zelda', 500);
    const kinds = 'thread session message toolCall feedback state run schedule memory token attachment'.split(' ');
    const holding = records.filter(({ data }) => JSON.stringify(data).includes('zelda')).map(({ type }) => type);
    expect([...new Set(holding)]).toEqual(kinds);
    expect(records.filter(({ type }) => type === 'token').map(({ data }) => data.threadId)).toEqual([null, threadId]);
    expect(JSON.stringify(records)).not.toMatch(/quentin|"hash"|signingKey/);
    expect((await exportAll(server, 'zelda', 3)).records).toEqual(records);

    await server.restart({ limits: { pageBytes: 800 } });
    const small = await exportAll(server, 'zelda', 500);
    expect([small.records, small.pages.length > 5]).toEqual([records, true]);

    const others = [
      { scope: 'READ', ownerId: 'quentin' },
      { scope: 'READ', threadId },
    ] as const;
    for (const client of [token, ...(await Promise.all(others.map(server.withToken)))]) {
      await expect(dataOf(client).exportOwner({ ownerId: 'zelda' })).rejects.toMatchObject({ code: 'FORBIDDEN' });
    }
    await expect(dataOf(server).exportOwner({ ownerId: 'zelda', after: 'x' })).rejects.toThrow('cursor');
  });
});

describe('eraseOwner', () => {
  it('leaves no trace in any table or in the SQLite file, keeps the amounts, and touches nobody else', async () => {
    const { server, model } = await startSample();
    const { token, guest, ask, run } = await leaveTraces(server, 'zelda');
    await leaveTraces(server, 'quentin');
    const earlier = { threadId: await threadSaying(server, ['Earlier, zelda'], { ownerId: 'zelda' }) };
    await server.createToken({ scope: 'CHAT', ...earlier, name: 'zelda', claims: { name: 'zelda' } });
    await server.deleteThread(earlier);
    const other = { ownerId: 'quentin', threadId: await threadSaying(server, ['Earlier'], { ownerId: 'quentin' }) };
    await server.createToken({ scope: 'CHAT', ...other, name: 'quentin' });
    await server.deleteThread({ threadId: other.threadId });
    // Enough for rows and index entries to move between pages.
    const many = (name: string) =>
      Array.from({ length: 300 }, (_, at) => `${name}${at} ${'and so on '.repeat(at % 30)}`);
    for (const name of ['zelda', 'quentin']) await threadSaying(server, many(name), { ownerId: name });
    await eventually(async () => expect(await dataOf(server).search('quentin299')).toHaveLength(1));
    const stalled = await ask('Stall zelda');
    await model.request(({ prompt }) => prompt.includes('Stall'));
    const kept = (await exportAll(server, 'quentin', 500)).records;
    const { cost } = await server.run(run.id);

    expect(await dataOf(server).eraseOwner({ ownerId: 'zelda' })).toBe(3);
    expect(await tablesHolding(server.config, 'zelda')).toEqual([]);
    if (dialect === 'sqlite') {
      const { dataDir } = server.config;
      const holding = (text: string) =>
        readdirSync(dataDir).filter(
          (file) => file.startsWith('threadhost.db') && readFileSync(join(dataDir, file)).includes(text),
        );
      expect([holding('zelda'), holding('quentin')]).toEqual([[], ['threadhost.db']]);
    }
    for (const client of [token, guest])
      await expect(client.request('{ viewer { scope } }')).rejects.toThrow(/revoked/);
    expect((await exportAll(server, 'quentin', 500)).records).toEqual(kept);
    expect(await dataOf(server).search('quentin7')).toHaveLength(1);

    const ledger = (id: string) => server.request(`{ run(id: "${id}") { ownerId status prompt } }`);
    const { ownerId } = (await ledger(run.id)).run;
    expect(ownerId).toMatch(/^erased-/);
    expect((await ledger(stalled.id)).run).toEqual({ ownerId, status: 'CANCELED', prompt: null });
    expect([cost?.usd, (await server.run(run.id)).cost]).toEqual(['0.00004', cost]);

    expect(await dataOf(server).eraseOwner({ ownerId: 'zelda' })).toBe(0);
    expect((await server.createThread({ ownerId: 'zelda' })).thread.id).toBeDefined();
  });

  it.runIf(dialect === 'sqlite').each(['erasure', 'backup'])(
    "leaves no beginning of a word in the search index's own directory, after %s",
    async (way) => {
      const server = await startServer();
      const { dataDir } = server.config;
      // Enough words to fill pages, the last of which goes on with another owner's entries.
      const words = Array.from({ length: 3000 }, (_, at) => `zelda${at}`).join(' ');
      const [threadId] = await Promise.all([
        threadSaying(server, [words], { ownerId: 'ann' }),
        threadSaying(server, ['Kept'], { ownerId: 'bob' }),
      ]);
      expect(await dataOf(server).search('zelda7')).toHaveLength(1);

      const cleanDir = way === 'backup' ? temporaryFolder() : dataDir;
      if (way === 'backup') {
        await server.deleteThread({ threadId });
        backUpSqlite(dataDir, join(cleanDir, 'threadhost.db'));
      } else await dataOf(server).eraseOwner({ ownerId: 'ann' });
      expect(readFileSync(join(cleanDir, 'threadhost.db')).includes('zelda')).toBe(false);
      const cleaned = way === 'backup' ? await startServer({ dataDir: cleanDir }) : server;
      expect(await dataOf(cleaned).search('kept')).toHaveLength(1);
    },
  );

  it('leaves no trace of an owner who steered a turn, signed in with no token of ours', async () => {
    const { server } = await startSample();
    const { sessions } = server.host.as({ tenant: 'default', scope: 'CHAT', ownerId: 'zelda' });
    const { session } = await sessions.spawn({ agent: 'assistant', prompt: 'Stall' });
    await sessions.query({ sessionId: session.id, prompt: 'Stop that', whenBusy: 'steer' });
    await dataOf(server).eraseOwner({ ownerId: 'zelda' });
    expect(await tablesHolding(server.config, 'zelda')).toEqual([]);
  });

  it("refuses the owner's writes meanwhile, and needs an unconfined WRITE token", async () => {
    const [started, stopping, finish] = [gate(), gate(), gate()];
    const run = ({ signal }: any) => {
      signal.addEventListener('abort', stopping.open);
      started.open();
      return finish;
    };
    const server = await startServer({ agents: { slow: { executor: 'code', run } } });
    const { threadId } = (await server.spawnSession({ agent: 'slow', prompt: 'Hi', ownerId: 'zelda' })).run;
    await started;
    for (const rights of [{ scope: 'READ' }, { scope: 'WRITE', ownerId: 'zelda' }] as const) {
      const { eraseOwner } = dataOf(await server.withToken(rights));
      await expect(eraseOwner({ ownerId: 'zelda' })).rejects.toMatchObject({ code: 'FORBIDDEN' });
    }
    const erasing = Promise.all([1, 2].map(() => dataOf(server).eraseOwner({ ownerId: 'zelda' })));
    await stopping;
    const writes = await Promise.allSettled([
      server.createThread({ ownerId: 'zelda' }),
      server.createToken({ scope: 'CHAT', ownerId: 'zelda' }),
      server.createAttachment({ ownerId: 'zelda', name: 'a', mediaType: 'text/plain', size: 1 }),
      dataOf(server).saveMemory({ ownerId: 'zelda', text: 'A' }),
      server.saveState({ threadId, set: { a: 1 } }),
    ]);
    const refused = expect.stringMatching(/^(CONFLICT|NOT_FOUND)$/);
    expect(writes.map((write) => (write as any).reason?.code)).toEqual([...Array(4).fill('CONFLICT'), refused]);
    await server.createThread({ ownerId: 'quentin' });
    finish.open();
    await erasing;
    expect(await tablesHolding(server.config, 'zelda')).toEqual([]);
  });

  it('that a stopped server had begun is finished by the next', async () => {
    const server = await startServer();
    await server.spawnSession({ agent: 'echo', prompt: 'I am zelda', ownerId: 'zelda', ...wait });
    await server.stop();
    const database = await openDatabase(resolveConfig(server.config, {}), { exclusive: false });
    setClock(Date.now() - 60_000);
    await new Erasures(database).begin({ tenant: 'default', ownerId: 'zelda' }).finally(() => database.close());
    vi.useRealTimers();
    await server.restart();
    await eventually(async () => expect(await tablesHolding(server.config, 'zelda')).toEqual([]));
  });
});
