import { createHash } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import {
  type CallToolResult,
  type ContentBlock,
  McpError,
  type Tool as McpTool,
  ToolListChangedNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js';
import type { McpServer } from '../../../config/tools.ts';
import { messageOf, RunFailure } from '../../../domain/errors.ts';
import type { JsonObject } from '../../../domain/json.ts';
import type { Log } from '../../../domain/log.ts';
import { transportTo } from './mcp-transport.ts';
import type { Tool } from './tool.ts';

const MAX_TOOL_PAGES = 100;
const MAX_NAME_LENGTH = 64;

/** MCP allows names that providers do not. */
function offeredName(server: string, tool: string): string {
  const name = `${server}__${tool}`.replace(/[^\w-]/g, '_');
  if (name.length <= MAX_NAME_LENGTH) return name;
  return `${name.slice(0, MAX_NAME_LENGTH - 9)}_${createHash('sha256').update(tool).digest('hex').slice(0, 8)}`;
}

function textOf(block: ContentBlock): string {
  if (block.type === 'text') return block.text;
  if (block.type === 'resource_link') return `[${block.name}](${block.uri})`;
  return block.type === 'resource' && 'text' in block.resource ? block.resource.text : `[${block.type} left out]`;
}

/** One MCP server. It is connected at first use, and again after it has gone away. */
export class McpConnection {
  #client: Client | undefined;
  #connected: Promise<Client> | undefined;
  #tools: Promise<Tool[]> | undefined;

  constructor(
    private readonly name: string,
    private readonly server: McpServer,
    private readonly log: Log,
  ) {}

  /** A run that is stopped leaves at once, while the connection goes on for the others. */
  tools(signal: AbortSignal): Promise<Tool[]> {
    this.#tools ??= this.#list().catch((error) => {
      void this.close();
      throw new RunFailure('EXECUTOR_UNAVAILABLE', `The MCP server "${this.name}" cannot be used: ${messageOf(error)}`);
    });
    const tools = this.#tools;
    return new Promise((resolve, reject) => {
      const listener = addAbortListener(signal, () => reject(signal.reason));
      tools.then(resolve, reject).finally(() => listener[Symbol.dispose]());
    });
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#forget(client);
    await client?.close().catch(() => this.log.warn({ mcpServer: this.name }, 'An MCP server did not close cleanly'));
  }

  #forget(client: Client | undefined): void {
    if (client !== this.#client) return;
    this.#client = undefined;
    this.#connected = undefined;
    this.#tools = undefined;
  }

  #connect(): Promise<Client> {
    if (this.#connected) return this.#connected;
    const client = new Client({ name: 'threadhost', version: '1' });
    client.onclose = () => this.#forget(client);
    client.setNotificationHandler(ToolListChangedNotificationSchema, () => {
      this.#tools = undefined;
    });
    this.#client = client;
    this.#connected = transportTo(this.server).then(async (transport) => {
      await client.connect(transport);
      return client;
    });
    return this.#connected;
  }

  async #list(): Promise<Tool[]> {
    const client = await this.#connect();
    const listed: McpTool[] = [];
    let cursor: string | undefined;
    for (let pages = 0; pages === 0 || cursor; pages++) {
      if (pages === MAX_TOOL_PAGES) throw new Error(`Its list of tools has more than ${MAX_TOOL_PAGES} pages.`);
      const page = await client.listTools({ cursor });
      listed.push(...page.tools);
      cursor = page.nextCursor;
    }
    const names = listed.map(({ name }) => name);
    const { tools: wanted = names, effects } = this.server;
    const missing = [...wanted, ...Object.keys(effects)].find((name) => !names.includes(name));
    if (missing) throw new Error(`It has no tool "${missing}". Its tools are ${names.join(', ')}.`);
    return listed.filter(({ name }) => wanted.includes(name)).map((tool) => this.#toTool(tool));
  }

  #toTool({ name, description = '', inputSchema }: McpTool): Tool {
    const { effects } = this.server;
    return {
      offer: { name: offeredName(this.name, name), description, inputSchema: inputSchema as JsonObject },
      // A server's own read-only hint is not trusted: only the configuration can waive an approval.
      effect: (Object.hasOwn(effects, name) && effects[name]) || 'other',
      check: (value) => ({ value }),
      run: (input, { signal }) => this.#call(name, input as JsonObject, signal),
    };
  }

  async #call(name: string, input: JsonObject, signal: AbortSignal): Promise<unknown> {
    const options = { signal, timeout: this.server.timeoutSeconds * 1000 };
    const result = await this.#connect()
      .then((client) => client.callTool({ name, arguments: input }, undefined, options))
      .catch((error) => {
        // An HTTP server that restarted has forgotten the session. The call is not repeated, but the next one connects anew.
        if (!(error instanceof McpError) && !signal.aborted) void this.close();
        throw error;
      });
    const { content, structuredContent, isError } = result as CallToolResult;
    const text = content.map(textOf).join('\n');
    if (isError) throw new Error(text);
    return structuredContent ?? text;
  }
}
