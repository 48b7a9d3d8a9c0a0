#!/usr/bin/env node
import { Refusal, SetupError } from '../domain/errors.ts';
import { createProgram } from './program.ts';

// `threadhost … | head` closes the pipe early, which is no fault.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  await createProgram().parseAsync();
} catch (error) {
  const isExpected = error instanceof SetupError || error instanceof Refusal;
  console.error(isExpected ? `error: ${error.message}` : error);
  process.exitCode = 1;
}

// A timer or a connection that the user's configuration left open must not keep the command alive.
process.stderr.write('', () => process.stdout.write('', () => process.exit()));
