import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { temporaryFolder } from '../support/server.ts';
import { COMMAND } from '../support/server-process.ts';

interface Options {
  cwd?: string;
  env?: Record<string, string>;
  command?: string[];
}

/** Starts the command as a user would, with none of this machine's keys. */
export function start(args: string[], { cwd = temporaryFolder(), env, command = COMMAND }: Options = {}) {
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
