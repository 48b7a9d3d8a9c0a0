import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { postgresBinaries } from './postgres-cluster.ts';

/** Says what is skipped for want of something. In CI nothing may be skipped. */
export function requires(what: string, isThere: unknown): boolean {
  if (isThere) return true;
  if (process.env.CI) throw new Error(`${what} is not installed, and CI skips no tests.`);
  console.warn(`Skipping the tests that need ${what}: it is not installed.`);
  return false;
}

export const findProgram = (...names: string[]) =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find((path) => existsSync(path));

export const chromiumPath = process.env.CHROMIUM ?? findProgram('chromium', 'chromium-browser', 'google-chrome');

// vitest.config.ts reports these two, once for the whole suite.
export const hasChromium = chromiumPath !== undefined;
export const hasPostgres = Boolean(postgresBinaries);
