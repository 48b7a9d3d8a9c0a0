import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import type { McpServer } from '../../../config/tools.ts';

async function httpTransport(url: string, { apiKey, apiKeyEnv, headers }: McpServer): Promise<Transport> {
  const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/sdk/client/streamableHttp.js');
  const key = apiKey ?? (apiKeyEnv && process.env[apiKeyEnv]);
  if (apiKeyEnv && !key) throw new Error(`There is no key. Set ${apiKeyEnv}.`);
  return new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers: { ...(key && { authorization: `Bearer ${key}` }), ...headers } },
  });
}

/** The SDK adds only PATH, HOME and the like to these variables, so the program never sees the server's secrets. */
async function stdioTransport({ command = '', args, cwd, env, passEnv = [] }: McpServer): Promise<Transport> {
  const { StdioClientTransport } = await import('@modelcontextprotocol/sdk/client/stdio.js');
  const passed = passEnv.flatMap((name) => (process.env[name] === undefined ? [] : [[name, process.env[name]]]));
  return new StdioClientTransport({ command, args, cwd, env: { ...Object.fromEntries(passed), ...env } });
}

export const transportTo = (server: McpServer): Promise<Transport> =>
  server.url ? httpTransport(server.url, server) : stdioTransport(server);
