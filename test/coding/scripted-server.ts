import { fileURLToPath } from 'node:url';
import type { ConfigInput } from '../../src/config/schema.ts';
import { startServer } from '../support/server.ts';
import { setScene } from './scene.ts';

/** A server whose agent `coder` is the scripted agent, with these options. */
export async function serveScriptedAgent(
  options: Record<string, unknown> = {},
  config: ConfigInput = {},
  scene = setScene(),
) {
  const server = await startServer({
    ...config,
    coding: { workspaceRoot: scene.workspaceRoot, ...config.coding },
    agents: { coder: scene.scriptedAgent(options), ...config.agents },
  });
  return { ...scene, server };
}

/** A server whose agent `coder` is parrot.mjs, in the place of this executor's program. */
export async function serveParrot(executor: 'codex' | 'opencode', options: object = {}) {
  const scene = setScene();
  const command = fileURLToPath(new URL('parrot.mjs', import.meta.url));
  const agents = { coder: { executor, command, env: { HOME: scene.home }, ...options } };
  return serveScriptedAgent({}, { agents }, scene);
}
