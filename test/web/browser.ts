import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { chromiumPath } from '../support/requirements.ts';

const FLAGS = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];

const IS_LOCAL = /^(blob:)?http:\/\/127\.0\.0\.1[:/]/;

export const PATIENCE_MS = 20_000;

/** One Chromium for the suite. Each call of the result is a new user, and an uncaught error fails the test. */
export function launchBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: chromiumPath!, args: FLAGS });
  });
  afterAll(() => browser?.close());

  return async (url: string, options: BrowserContextOptions = {}): Promise<Page> => {
    const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, ...options });
    context.setDefaultTimeout(PATIENCE_MS);
    const faults: string[] = [];
    context.on('weberror', (fault) => faults.push(String(fault.error())));
    context.on('console', (line) => line.text().includes('Content Security Policy') && faults.push(line.text()));
    context.on('request', (request) => !IS_LOCAL.test(request.url()) && faults.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    const page = await context.newPage();
    await page.goto(url);
    return page;
  };
}

/** The texts of all that the locator matches, once they are as expected. */
export const eventually = (locator: Locator) => expect.poll(() => locator.allInnerTexts(), { timeout: PATIENCE_MS });
