import { setFlagsFromString } from 'node:v8';
import type { Log } from '../domain/log.ts';
import { traceFaults } from '../executors/code/user-code.ts';

/** `npm start` passes on the Ctrl-C that the terminal has already sent, so one press can arrive twice. */
const SAME_PRESS_MS = 1_000;
const EXIT_INTERRUPTED = 130;

/** SIGHUP is what a process gets when its terminal is closed. */
export const STOP_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const;

/** Resolves with the first signal. A later one ends the process at once, which the next start recovers from. */
export function stopRequested(): Promise<string> {
  let firstAt: number | undefined;
  return new Promise((resolve) => {
    const onSignal = (signal: string) => {
      firstAt ??= Date.now();
      // A closing terminal and its shell may each send a hang-up, and neither is a person who is tired of waiting.
      if (signal !== 'SIGHUP' && Date.now() - firstAt > SAME_PRESS_MS) process.exit(EXIT_INTERRUPTED);
      resolve(signal);
    };
    for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  });
}

/** `threadhost … | head` closes the pipe early, and a closed terminal answers EIO. Neither is a fault. */
export function ignoreClosedOutput(): void {
  for (const output of [process.stdout, process.stderr]) {
    output.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
    });
  }
}

/** graphql-js reads NODE_ENV as it loads, and outside production makes slow checks on every field. */
export async function loadGraphqlForProduction(): Promise<void> {
  if (process.env.NODE_ENV !== undefined) return;
  process.env.NODE_ENV = 'production';
  await import('graphql');
  delete process.env.NODE_ENV;
}

export function tuneV8(): void {
  // On a machine with plenty of memory V8 lets the heap grow to four times what is live before it collects.
  setFlagsFromString('--heap-growing-percent=50');
  // A run outlasts one young collection. V8 would take that for a long life, and make its like in the old heap.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // Most of the server's functions are called once for each run, and would be optimised only after 3,000 runs.
  if (Number.parseInt(process.versions.node, 10) >= 22) setFlagsFromString('--invocation-count-for-turbofan=1000');
}

/** An error in a user's timer, listener or forgotten promise fails the tool or code agent that set it off, and no more. */
export function surviveUncaughtErrors(log: Log): void {
  const failCall = traceFaults();
  for (const event of ['uncaughtException', 'unhandledRejection'] as const) {
    process.on(event, (err: unknown) => {
      failCall(err);
      log.error({ err }, 'An error was thrown outside any handler');
    });
  }
}
