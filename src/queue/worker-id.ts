import { randomUUID } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SetupError } from '../domain/errors.ts';

/** Sessions are pinned to a data folder, so the name is kept there, and processes that share the folder share it. */
export function loadWorkerId(dataDir: string): string {
  const file = join(dataDir, 'worker-id');
  if (!existsSync(file)) {
    const made = `worker-${randomUUID()}`;
    const draft = join(dataDir, made);
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    writeFileSync(draft, `${made}\n`, { flush: true });
    try {
      // Unlike a rename, a link cannot replace the file of a process that started at the same moment.
      linkSync(draft, file);
    } catch (error) {
      if (!existsSync(file)) throw error;
    } finally {
      rmSync(draft);
    }
  }
  const id = readFileSync(file, 'utf8').trim();
  if (/^[\w.-]{1,100}$/.test(id)) return id;
  throw new SetupError(`${file} must hold this worker's name: up to 100 letters, digits, "_", "-" and ".".`);
}
