import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Page } from 'playwright-core';
import { describe, expect, it } from 'vitest';
import { start } from '../cli/command.ts';
import { hasChromium } from '../support/requirements.ts';
import { temporaryFolder } from '../support/server.ts';
import { eventually, launchBrowser } from './browser.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** A copy of the example, with the packages that it names linked from this checkout. */
function installExample() {
  const folder = temporaryFolder();
  const filter = (path: string) => !/[/\\](node_modules|\.threadhost)$/.test(path);
  cpSync(join(ROOT, 'examples/react-chat'), folder, { recursive: true, filter });
  const { dependencies, devDependencies } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  mkdirSync(join(folder, 'node_modules/@types'), { recursive: true });
  for (const name of Object.keys({ ...dependencies, ...devDependencies })) {
    const source = name === 'threadhost' ? ROOT : join(ROOT, 'node_modules', name);
    symlinkSync(source, join(folder, 'node_modules', name), 'junction');
  }
  return folder;
}

async function say(page: Page, text: string) {
  await page.getByLabel('Prompt').fill(text);
  await page.getByRole('button', { name: 'Send' }).click();
}

describe.runIf(hasChromium)('examples/react-chat', () => {
  const open = launchBrowser();

  it('gives each user their own chat, on one subscription under StrictMode', async () => {
    const backend = start([], { cwd: installExample(), command: ['server.js'], env: { PORT: '0' } });
    const url = (await backend.printed(/Open (\S+)\n/))[1]!;
    const page = await open(url);
    const messages = page.getByRole('log').locator('p');

    await say(page, 'Hello there');
    await eventually(page.getByRole('status')).toEqual(['Compliance: No violations detected']);

    const sent: string[] = [];
    page.on('request', (request) => sent.push(request.postData() ?? ''));
    page.on('websocket', (socket) => socket.on('framesent', ({ payload }) => sent.push(String(payload))));
    await page.reload();
    await say(page, 'Again');
    await eventually(messages).toEqual(['You: Hello there', 'Agent: Hello there', 'You: Again', 'Agent: Again']);
    expect(sent.filter((text) => text.includes('subscription ThreadEvents'))).toHaveLength(1);

    const other = await open(url);
    await say(other, 'Mine');
    await eventually(other.getByRole('log').locator('p')).toEqual(['You: Mine', 'Agent: Mine']);
    expect((await fetch(`${url}/.threadhost/threadhost.db`)).status).toBe(403);
  });
});
