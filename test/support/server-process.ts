import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';

const FROM_SOURCE = Boolean(process.env.TEST_FROM_SOURCE);
const built = (path: string) =>
  new URL(FROM_SOURCE ? `../../src/${path}.ts` : `../../dist/${path}.js`, import.meta.url);

/** What a configuration file outside the project imports as the library. */
export const LIBRARY = fileURLToPath(built('index'));

/** Node's arguments for the `threadhost` command. */
export const COMMAND = [
  ...(FROM_SOURCE ? ['--import', pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href] : []),
  fileURLToPath(built('cli/main')),
];

/** Starts the server with none of this machine's keys, and resolves when it listens. */
export async function launch(args: string[], cwd: string, env: Record<string, string | undefined>) {
  const child = spawn(process.execPath, [...COMMAND, 'serve', ...args], {
    cwd,
    env: { PATH: process.env.PATH, ...env },
  });
  const exited = once(child, 'exit').then(([status]) => status as number | null);
  let output = '';
  const url = await new Promise<string>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        output = (output + text).slice(-100_000);
        const [, found] = /listening on (\S+)\n/.exec(output) ?? [];
        if (found) resolve(found);
      });
    }
    child.on('close', () => reject(new Error(`The server did not start:\n${output}`)));
  });
  return {
    url,
    child,
    output: () => output,
    /** Resolves with the exit status. */
    end(signal: NodeJS.Signals) {
      child.kill(signal);
      return exited;
    },
  };
}
