import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { onTestFinished } from 'vitest';

const fromRoot = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Node's arguments for the `threadhost` command. */
export const COMMAND = process.env.TEST_FROM_SOURCE
  ? ['--import', pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href, fromRoot('src/cli/main.ts')]
  : [fromRoot('dist/cli/main.js')];

export function emptyFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'threadhost-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

interface Options {
  cwd?: string;
  env?: Record<string, string>;
  command?: string[];
}

/** Starts the command as a user would, with none of this machine's keys. */
export function start(args: string[], { cwd = emptyFolder(), env, command = COMMAND }: Options = {}) {
  const child = spawn(process.execPath, [...command, ...args], { cwd, env: { PATH: process.env.PATH, ...env } });
  const output = { stdout: '', stderr: '' };
  const waiters = new Set<() => void>();
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
      for (const check of waiters) check();
    });
  }
  const exited = once(child, 'close').then(([status]) => ({ status, ...output }));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });

  const printed = (pattern: RegExp) =>
    new Promise<RegExpExecArray>((resolve, reject) => {
      const check = () => {
        const match = pattern.exec(output.stdout) ?? pattern.exec(output.stderr);
        if (match) resolve(match);
      };
      waiters.add(check);
      check();
      exited.then(() => reject(new Error(`It ended without ${pattern}:\n${output.stdout}${output.stderr}`)));
    });

  return { child, cwd, output, exited, printed };
}

export function run(args: string[], options: Options & { input?: string } = {}) {
  const command = start(args, options);
  command.child.stdin.end(options.input);
  return command.exited;
}

export async function serve(args: string[] = [], options: Options = {}) {
  const command = start(['--port', '0', ...args], options);
  const [, url] = await command.printed(/listening on (\S+)\n/);
  return { ...command, url: url! };
}
