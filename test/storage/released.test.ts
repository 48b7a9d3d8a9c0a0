import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { version } from '../../src/cli/version.ts';
import { dialect, postgresUrl } from '../support/database.ts';
import { postgresBinaries, queryPostgres } from '../support/postgres-cluster.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { startServer, temporaryFolder } from '../support/server.ts';
import { expectSample } from './expect-sample.ts';
import { sampleConfig, script } from './sample.ts';

const RELEASED = new URL('released/', import.meta.url);
const releases = readdirSync(RELEASED).filter((name) => /^\d/.test(name));
const kept = (release: string, name: string) => gunzipSync(readFileSync(new URL(`${release}/${name}.gz`, RELEASED)));

async function restore(release: string) {
  const dataDir = temporaryFolder();
  if (!postgresUrl) {
    writeFileSync(join(dataDir, 'threadhost.db'), kept(release, 'sqlite.db'));
    return { dataDir };
  }
  const name = `test_${randomUUID().slice(0, 8)}`;
  await queryPostgres(postgresUrl, `CREATE DATABASE ${name}`);
  const databaseUrl = new URL(`/${name}`, postgresUrl).href;
  const psql = join(postgresBinaries!, 'psql');
  execFileSync(psql, ['-X', '-v', 'ON_ERROR_STOP=1', databaseUrl], { input: kept(release, 'postgres.sql') });
  return { dataDir, databaseUrl };
}

it("this version's data is among the kept", () => expect(releases).toContain(version));

it.each(releases)('opens what %s wrote, reads it the same, and carries on', async (release) => {
  const server = await startServer({ ...sampleConfig(await startScriptedModel(script)), ...(await restore(release)) });
  await expectSample(server, JSON.parse(kept(release, `${dialect}.json`).toString()));
});
