import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';

// A server in a test offers every agent that it finds, so none may see the developer's keys or logins.

const KEPT = /^(PATH|TMPDIR|LANG|CI|CHROMIUM|(NO|FORCE)_COLOR|MODE|NODE_ENV|(TEST|VITEST|CHAOS).*)$/;
for (const name of Object.keys(process.env)) if (!KEPT.test(name)) delete process.env[name];

const home = mkdtempSync(join(tmpdir(), 'threadhost-home-'));
Object.assign(process.env, { HOME: home, DO_NOT_TRACK: '1', CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' });
afterAll(() => rmSync(home, { recursive: true, force: true, maxRetries: 3 }));
