import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { inTurn } from '../support/scripted-model.ts';
import { temporaryFolder } from '../support/server.ts';
import { startAssistant } from './assistant.ts';

/** How long PostgreSQL's queue waits for a worker's heartbeat. */
const HEARTBEAT_SECONDS = 10;

it('runs a tool once, though it takes three times as long as any lease', { timeout: 120_000 }, async () => {
  const file = join(temporaryFolder(), 'lines.txt');
  async function run() {
    appendFileSync(file, 'one line\n');
    // On SQLite a hold on a run never lapses.
    if (server.config.databaseUrl) await sleep(3 * HEARTBEAT_SECONDS * 1000);
  }
  const tools = { append: { description: 'Appends a line.', effect: 'read', run } };
  const { server, begin, ended } = await startAssistant(inTurn([{ tool: 'append' }], 'Done.'), { tools });

  expect(await ended(await begin('assistant'))).toMatchObject({ status: 'COMPLETED', output: 'Done.' });
  expect(readFileSync(file, 'utf8')).toBe('one line\n');
});
