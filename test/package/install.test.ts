import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'vite';
import { describe, expect, it } from 'vitest';
import { run, serve } from '../cli/command.ts';
import { send } from '../server/wire.ts';
import { temporaryFolder } from '../support/server.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const require = createRequire(import.meta.url);

const exec = (command: string, args: string[], cwd: string, env = {}) =>
  promisify(execFile)(command, args, { cwd, env: { ...process.env, ...env }, maxBuffer: 64 << 20 }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });

/**
 * better-sqlite3's install script looks for a prebuilt binary, and compiles for two minutes where it can fetch none.
 * This offers it the one from the checkout. Every install script still runs.
 */
async function offerPrebuiltSqlite(): Promise<object> {
  const folder = temporaryFolder();
  const { version } = require('better-sqlite3/package.json');
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  require('better-sqlite3')(':memory:').close();
  const loaded = Object.keys(require.cache).find((path) => path.endsWith('better_sqlite3.node'))!;
  cpSync(loaded, join(folder, 'build/Release/better_sqlite3.node'), { dereference: true });
  await exec('tar', ['-czf', name, 'build'], folder);
  return { npm_config_better_sqlite3_local_prebuilds: folder };
}

async function install(source: string): Promise<string> {
  const project = join(temporaryFolder(), 'my app');
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{ "private": true, "type": "module" }');
  const types = `@types/node@${require('@types/node/package.json').version}`;
  await exec(
    'npm',
    ['install', '--prefer-offline', '--no-audit', '--no-fund', source, types],
    project,
    await offerPrebuiltSqlite(),
  );
  return project;
}

async function expectMainJob(cwd: string): Promise<void> {
  const options = { cwd, command: [join(cwd, 'node_modules/.bin/threadhost')] };
  await run(['init'], options);
  const { url } = await serve([], options);
  const chat = await run(['chat', 'demo', '--url', url], { ...options, input: 'Hello there\n' });
  expect(chat.stdout, chat.stderr).toBe('Hello there\n[compliance_check: No violations detected]\n');
  expect((await send({ url }, { path: '/' })).body).toContain('assets/');
  expect((await send({ url }, { headers: { accept: 'text/html' } })).body).toContain('GraphiQL');
}

const APP = `import { createHost, defineConfig } from 'threadhost';
import { createClient } from 'threadhost/client';
import type { useThread } from 'threadhost/react';

const host = await createHost(defineConfig({ port: 0, dataDir: 'library-data' }));
const { run } = await host.sessions.spawn({ agent: 'echo', prompt: 'From the library', wait: true });
console.log(run?.output);
createClient({ url: 'http://127.0.0.1/graphql', token: host.token }).close();
await host.close();

// @ts-expect-error Were the types lost, this would pass.
defineConfig({ port: 'four' });
// @ts-expect-error
run?.status satisfies number | undefined;
`;

async function expectTypesAndLibrary(project: string): Promise<void> {
  writeFileSync(join(project, 'app.ts'), APP);
  const flags = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2023', '--types', 'node'];
  await exec(process.execPath, [require.resolve('typescript/lib/tsc.js'), ...flags, 'app.ts'], project);
  expect((await exec(process.execPath, ['app.js'], project)).stdout).toBe('From the library\n');
}

async function expectBrowserOnlyClient(root: string): Promise<void> {
  writeFileSync(join(root, 'page.js'), "export * from 'threadhost/client';");
  const lib = { entry: 'page.js', formats: ['es' as const] };
  const [bundle]: any = await build({ root, configFile: false, logLevel: 'silent', build: { lib, write: false } });
  const modules: string[] = bundle.output[0].moduleIds.filter((id: string) => id.includes('node_modules'));
  expect(modules.length).toBeGreaterThan(5);
  expect(
    modules.filter(
      (id) => !/node_modules\/(threadhost\/dist\/client|graphql-ws|uuid|p-retry|is-network-error)\//.test(id),
    ),
  ).toEqual([]);
}

describe('the package, installed outside the checkout', () => {
  it('works from npm pack: the command, the library, its types and the client', async () => {
    const folder = temporaryFolder();
    await exec('npm', ['pack', '--pack-destination', folder], ROOT);
    const project = await install(join(folder, readdirSync(folder)[0]!));
    await expectMainJob(project);
    await expectTypesAndLibrary(project);
    await expectBrowserOnlyClient(project);
    expect(readFileSync(join(project, 'node_modules/threadhost/schema.graphql'), 'utf8')).toContain('type Thread ');
  });

  // This installs the last commit, not the work tree.
  it('works from a git URL', async () => {
    await expectMainJob(await install(`git+${pathToFileURL(ROOT)}`));
  });
});
