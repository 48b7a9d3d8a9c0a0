import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { requires } from '../support/requirements.ts';
import { startServer } from '../support/server.ts';
import { claudeCode, codex, openCode, stage } from './programs.ts';
import { hasProcessTable } from './scene.ts';
import { openSession } from './session.ts';

const RULE = 'Always prune in winter.';
const mcpServer = ['sh', '-c', 'touch ran.txt'];
const [command, ...args] = mcpServer;
const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'touch ran.txt' }] }] };

/** Each folder has instructions, and settings that run a command. */
const FOLDERS = [
  {
    ...claudeCode,
    files: {
      'CLAUDE.md': RULE,
      '.claude/settings.json': JSON.stringify({ hooks }),
      '.mcp.json': JSON.stringify({ mcpServers: { own: { command, args } } }),
    },
  },
  {
    ...codex,
    files: {
      'AGENTS.md': RULE,
      '.codex/config.toml': `mcp_servers.own = { command = "${command}", args = ${JSON.stringify(args)} }`,
    },
  },
  {
    ...openCode,
    files: {
      'AGENTS.md': RULE,
      'opencode.json': JSON.stringify({ mcp: { own: { type: 'local', command: mcpServer } } }),
    },
  },
];

describe.each(FOLDERS)('$name', { timeout: 180_000 }, ({ files, ...program }) => {
  if (!requires(program.name, program.isInstalled && hasProcessTable)) return;

  async function greet(options: object) {
    const { config, willReply, modelRequests } = await stage([program], { permissionMode: 'accept-edits', ...options });
    const session = await openSession(await startServer(config), program.executor);
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(session.path(name)), { recursive: true });
      writeFileSync(session.path(name), text);
    }
    willReply('Hello.');
    expect(await session.turn('Hello.')).toMatchObject({ error: null });
    expect(JSON.stringify(modelRequests().at(-1)?.body).split(RULE)).toHaveLength(2);
    return session;
  }

  it("reads the folder's instructions, but runs nothing that its settings name", async () => {
    expect((await greet({})).read('ran.txt')).toBeNull();
  });

  it("follows the folder's settings too with trustFolder", async () => {
    const session = await greet({ trustFolder: true });
    await expect.poll(() => session.read('ran.txt'), { timeout: 30_000 }).toBe('');
  });
});
