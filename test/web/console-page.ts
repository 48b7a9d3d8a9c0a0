import type { BrowserContextOptions, Page } from 'playwright-core';
import { launchBrowser } from './browser.ts';

export function launchConsole() {
  const open = launchBrowser();
  return async (server: { url: string; token: string }, route?: string, options?: BrowserContextOptions) => {
    const page = await open(new URL(`/#token=${server.token}`, server.url).href, options);
    await page.getByRole('navigation', { name: 'Sections' }).waitFor();
    if (route) await page.goto(new URL(`/#/${route}`, server.url).href);
    return page;
  };
}

export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
export const prompts = (page: Page) => page.getByRole('article', { name: 'User' });
export const answers = (page: Page) => page.getByRole('article', { name: 'Agent' });
export const panel = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
export const threadTitles = (page: Page) => page.locator('.thread-title');

/** Checks first who will get it, because a server also offers the coding agents that are installed. */
export async function say(page: Page, text: string, agent = 'assistant') {
  await page.getByText(`To ${agent}`, { exact: true }).waitFor();
  const box = page.getByRole('textbox', { name: 'Prompt', exact: true });
  await box.fill(text);
  await box.press('Enter');
}
