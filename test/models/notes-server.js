// An MCP server made with the official SDK. Run as a program, it speaks over stdio.
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { EmptyResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';

const say = (text) => ({ content: [{ type: 'text', text }] });

export function createNotesServer(notes, onWait = () => {}) {
  const server = new McpServer({ name: 'notes', version: '1.0.0' });
  server.registerTool('add', { description: 'Adds a note.', inputSchema: { text: z.string() } }, ({ text }) =>
    say(`Note ${notes.push(text)} added.`),
  );
  server.registerTool(
    'list',
    { annotations: { readOnlyHint: true }, outputSchema: { notes: z.array(z.string()) } },
    () => ({ ...say(notes.join('\n')), structuredContent: { notes } }),
  );
  server.registerTool('wait', {}, async ({ signal, sendRequest }) => {
    // The answer shows that the client is reading this call's stream.
    await sendRequest({ method: 'ping' }, EmptyResultSchema);
    const canceled = once(signal, 'abort');
    onWait({ canceled });
    return canceled.then(() => say('Canceled.'));
  });
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const server = createNotesServer([]);
  server.registerTool('describe', {}, () => say(JSON.stringify({ pid: process.pid, env: process.env })));
  server.registerTool('crash', {}, () => process.exit(1));
  await server.connect(new StdioServerTransport());
}
