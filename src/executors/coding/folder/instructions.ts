import { readFile, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Launch } from '../driver.ts';
import { isWithin } from '../workspace.ts';

type NativeLaunch = Launch<'claude-code'> | Launch<'codex'> | Launch<'opencode'>;

const MAX_BYTES = 1024 * 1024;

async function readInside(folder: string, name: string): Promise<string> {
  const path = await realpath(join(folder, name));
  const file = await stat(path);
  const isFit = isWithin(await realpath(folder), path) && file.isFile() && file.size <= MAX_BYTES;
  return isFit ? readFile(path, 'utf8') : '';
}

/** A program that skips a folder's settings skips its instructions too, so they are then added to the system prompt. */
export async function systemPromptOf({ agent, options, folder }: NativeLaunch) {
  if (agent.trustFolder) return options.systemPrompt;
  const names = agent.executor === 'claude-code' ? ['CLAUDE.md', 'AGENTS.md'] : ['AGENTS.md'];
  // One is often a link to the other.
  const texts = new Set(await Promise.all(names.map((name) => readInside(folder, name).catch(() => ''))));
  const instructions = [...texts].filter(Boolean).map((text) => `Instructions from the working directory:\n\n${text}`);
  return [options.systemPrompt, ...instructions].filter(Boolean).join('\n\n') || undefined;
}
