import { execFile } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import type { ConfigInput } from '../../src/config/schema.ts';
import { startServer, temporaryFolder } from '../support/server.ts';
import { COMMAND } from '../support/server-process.ts';
import { setClock } from './clock.ts';
import { recordRun, startPricedServer } from './priced-server.ts';

function exportRuns({ dataDir, databaseUrl }: ConfigInput, ...flags: string[]) {
  const options = {
    cwd: temporaryFolder(),
    env: { THREADHOST_DATA_DIR: dataDir, THREADHOST_DATABASE_URL: databaseUrl },
  };
  return new Promise<{ status: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(process.execPath, [...COMMAND, 'export', 'runs', ...flags], options, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
}

const linesOf = ({ stdout }: { stdout: string }) => stdout.split('\n').slice(0, -1);

describe('threadhost export runs', () => {
  it("writes every tenant's runs beside a live server, oldest first, with exact costs and no text", async () => {
    const { server } = await startPricedServer();
    const { run } = await server.spawnSession({ agent: 'assistant', prompt: 'Private', wait: true });
    const acme = server.host.as({ tenant: 'acme', scope: 'WRITE' });
    const threadId = (await acme.threads.create()).thread.id;
    // More than two of the pages that the command reads.
    const started = await Promise.all(
      Array.from({ length: 401 }, () => acme.externalRuns.start({ threadId, agent: 'a' })),
    );
    const ids = started.map(({ run }) => run.id).sort();
    await acme.externalRuns.complete({ runId: ids[0]!, status: 'COMPLETED', costUsd: '0.000000000000000001' });

    const exported = await exportRuns(server.config, '--format', 'jsonl');
    const records = linesOf(exported).map((line) => JSON.parse(line));
    expect(records.map(({ id }) => id)).toEqual([...ids, run.id]);
    expect(records[0]).toMatchObject({ tenant: 'acme', costUsd: '0.000000000000000001', inputTokens: null });
    expect(records.at(-1)).toMatchObject({
      tenant: 'default',
      costUsd: '0.1',
      inputTokens: 10,
      createdAt: run.createdAt,
      charges: run.charges,
    });
    expect(exported.stdout).not.toContain('Private');
  });

  it('writes the filtered runs as CSV in which text stays text', async () => {
    setClock('2030-03-01T00:00:00Z');
    const server = await startServer();
    const acme = await server.withToken({ tenant: 'acme', scope: 'WRITE' });
    const failure = { status: 'FAILED', error: { code: 'AGENT', message: '-2+3' } } as const;
    const run = await recordRun(acme, {
      ...failure,
      agent: '=1+1',
      ownerId: '@ann',
      modelId: 'x;=2',
      output: 'Zoë said "no",\nthen left',
    });
    await recordRun(acme);
    await recordRun(server, failure);
    setClock('2030-04-01T00:00:00Z');
    await recordRun(acme, failure);

    const filter = [
      '--tenant',
      'acme',
      '--status',
      'failed, canceled',
      '--settled-from',
      '2030-03-01',
      '--settled-before',
      '2030-04-01',
    ];
    const { stdout } = await exportRuns(server.config, ...filter, '--content', '--bom');
    const header = `id,tenant,ownerId,threadId,sessionId,parentId,kind,status,agentName,taskName,requestedModelId,modelId,\
errorCode,inputTokens,outputTokens,cacheReadTokens,cacheWriteTokens,reasoningTokens,costUsd,costSource,costComplete,\
createdAt,startedAt,completedAt,settledAt,charges,prompt,output,errorMessage`;
    const charges = JSON.stringify([{ modelId: 'x;=2', usage: null, cost: run.cost }]).replaceAll('"', '""');
    const row = `"${run.id}","acme","'@ann","${run.threadId}",,,"EXTERNAL","FAILED","'=1+1",,,"x;=2","AGENT",,,,,,,"UNKNOWN",false,\
${'"2030-03-01T00:00:00.000Z",'.repeat(4)}"${charges}",,"Zoë said ""no"",\nthen left","'-2+3"`;
    expect(stdout).toBe(`\ufeff${header.replace(/\w+/g, '"$&"')}\n${row}\n`);
  });

  it('names a bad flag, and does not take a missing database for an empty one', async () => {
    const nowhere = { dataDir: temporaryFolder() };
    const refusal = (text: string) => ({ status: 1, stdout: '', stderr: expect.stringContaining(text) });
    expect(await exportRuns(nowhere, '--settled-from', '03/01/2030')).toEqual(
      refusal('--settled-from: expected a time'),
    );
    expect(await exportRuns(nowhere)).toEqual(refusal('There is no database in'));
  });
});
