import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { ownServer } from '../support/own-server.ts';
import { gate } from '../support/scripted-model.ts';
import { startAssistant } from './assistant.ts';
import { toolCallsOf } from './driver.ts';
import { createNotesServer } from './notes-server.js';

const STDIO = { command: process.execPath, args: [fileURLToPath(new URL('notes-server.js', import.meta.url))] };
const UNASKED = { permissionMode: 'bypass-permissions' };

/** Calls the tool that the prompt names, then repeats its result. */
const obey = ({ prompt, messages }) => {
  const [name, text] = prompt.split(' ');
  return messages.at(-1).role === 'tool' ? messages.at(-1).text : [{ tool: `notes__${name}`, input: { text } }];
};

const startWith = (notes: object, options = {}) => startAssistant(obey, { mcpServers: { notes }, ...options });

async function serveOverHttp(create: () => { connect(transport): Promise<void> }) {
  const sessions = new Map<unknown, StreamableHTTPServerTransport>();
  const keys = new Set();
  const { url, stop } = await ownServer(async (request, response) => {
    keys.add(request.headers.authorization);
    const sessionId = request.headers['mcp-session-id'];
    if (sessionId) return sessions.get(sessionId)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    });
    await create().connect(transport);
    await transport.handleRequest(request, response);
  });
  return { url: `${url}/mcp`, sessions, keys, stop };
}

describe.each([
  ['stdio', async () => STDIO],
  ['HTTP', async () => ({ url: (await serveOverHttp(() => createNotesServer([]))).url })],
])('an MCP server over %s', (_, start) => {
  it('is called through an approval', async () => {
    const { model, ask, answer, ended } = await startWith({ ...(await start()), effects: { list: 'read' } });

    const run = await ask('assistant', 'add milk');
    expect(run.pendingApprovals).toMatchObject([{ name: 'notes__add', input: { text: 'milk' } }]);
    expect((await ask('assistant', 'list')).output).toBe('{"notes":[]}');
    await answer(run.pendingApprovals[0], 'ALLOW');

    expect((await ended(run)).output).toBe('Note 1 added.');
    expect(toolCallsOf(await ask('assistant', 'list'))).toMatchObject([{ output: { notes: ['milk'] } }]);
    expect(model.requests[0]!.body.tools[0].function).toMatchObject({
      name: 'notes__add',
      description: 'Adds a note.',
      parameters: { required: ['text'] },
    });
  });
});

describe('an MCP program', () => {
  it('gets only the variables meant for it, is started again after a crash, and ends with the server', async () => {
    vi.stubEnv('SHARED', 'yes').stubEnv('PRIVATE', 'no');
    onTestFinished(() => void vi.unstubAllEnvs());
    const { server, ask } = await startWith({ ...STDIO, env: { OWN: 'yes' }, passEnv: ['SHARED'] }, UNASKED);

    expect(toolCallsOf(await ask('assistant', 'crash'))).toMatchObject([{ status: 'FAILED' }]);
    const { pid, env } = JSON.parse((await ask('assistant', 'describe')).output!);
    await server.stop();

    expect(env).toMatchObject({ OWN: 'yes', SHARED: 'yes' });
    expect(env).not.toHaveProperty('PRIVATE');
    expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  });

  it.each([
    [{ command: 'no-such-mcp-program' }, 'ENOENT'],
    [{ command: process.execPath, args: ['-e', ''] }, 'Connection closed'],
  ])('that cannot start fails the run before any model call (%#)', async (notes, cause) => {
    const { model, ask } = await startWith(notes);

    for (const run of [await ask('assistant'), await ask('assistant')]) {
      expect(run).toMatchObject({
        error: { code: 'EXECUTOR_UNAVAILABLE', message: expect.stringContaining(cause) },
        cost: null,
      });
    }
    expect(model.requests).toEqual([]);
  });
});

describe('an MCP server at a URL', () => {
  it('gets its key, offers only the listed tools, and cannot waive an approval by itself', async () => {
    const { url, keys } = await serveOverHttp(() => createNotesServer([]));
    const { model, ask } = await startWith({ url, apiKey: 'made-up', tools: ['list'] });

    expect((await ask('assistant', 'list')).status).toBe('AWAITING_INPUT');
    expect(model.requests[0]!.tools).toEqual(['notes__list']);
    expect([...keys]).toEqual(['Bearer made-up']);
  });

  it('that lacks a configured tool says which it has', async () => {
    const { url } = await serveOverHttp(() => createNotesServer([]));
    const { ask } = await startWith({ url, effects: { lst: 'read' } });

    expect((await ask('assistant')).error?.message).toContain('It has no tool "lst". Its tools are add, list, wait.');
  });

  it('that forgot its session gets a new one, which is ended with the server', async () => {
    const notes = [];
    const { url, sessions } = await serveOverHttp(() => createNotesServer(notes));
    const { server, ask } = await startWith({ url }, UNASKED);
    await ask('assistant', 'add milk');

    sessions.clear();
    await ask('assistant', 'add tea');

    expect(notes).toEqual(['milk', 'tea']);
    await server.stop();
    expect(sessions.size).toBe(0);
  });

  it('hears of a cancel', async () => {
    let onWait;
    const waiting = new Promise((resolve) => {
      onWait = resolve;
    });
    const { url } = await serveOverHttp(() => createNotesServer([], onWait));
    const { begin, cancel } = await startWith({ url }, UNASKED);
    const run = await begin('assistant', 'wait');
    const { canceled } = await waiting;

    expect(toolCallsOf(await cancel(run))).toMatchObject([{ status: 'CANCELED' }]);
    await canceled;
  });

  it('that dies fails the call under way, and then the next run', async () => {
    const waiting = gate();
    const { url, stop } = await serveOverHttp(() => createNotesServer([], waiting.open));
    const { ask, begin, ended } = await startWith({ url }, UNASKED);
    const run = await begin('assistant', 'wait');
    await waiting;

    stop();

    expect(toolCallsOf(await ended(run))).toMatchObject([{ status: 'FAILED' }]);
    expect((await ask('assistant', 'list')).error).toMatchObject({ code: 'EXECUTOR_UNAVAILABLE' });
  });

  it('that takes too long fails the call', async () => {
    const { url } = await serveOverHttp(() => createNotesServer([]));
    const { ask } = await startWith({ url, timeoutSeconds: 0.1 }, UNASKED);

    expect((await ask('assistant', 'wait')).output).toContain('timed out');
  });

  it('may page its tools, name them freely, and answer with any content', async () => {
    const pages = [['files.read', 'files_read'], [], ['x'.repeat(100), 'photo.get']];
    const content = [
      { type: 'text', text: 'A cat.' },
      { type: 'image', data: 'AAAA', mimeType: 'image/png' },
      { type: 'resource_link', name: 'cat', uri: 'file:///cat.png' },
    ];
    const { url } = await serveOverHttp(() => {
      const server = new Server({ name: 'odd', version: '1' }, { capabilities: { tools: {} } });
      server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
        const page = Number(params?.cursor ?? 0);
        const tools = pages[page]!.map((name) => ({ name, inputSchema: { type: 'object' } }));
        return { tools, nextCursor: pages[page + 1] && String(page + 1) };
      });
      server.setRequestHandler(CallToolRequestSchema, ({ params }) => ({
        content,
        isError: params.name !== 'photo.get',
      }));
      return server;
    });
    const { model, ask } = await startWith({ url }, UNASKED);

    expect((await ask('assistant', 'photo_get')).output).toBe('A cat.\n[image left out]\n[cat](file:///cat.png)');
    const { tools, body } = model.requests[0]!;
    expect([...new Set(tools)]).toEqual(pages.flat().map(() => expect.stringMatching(/^[\w-]{1,64}$/)));
    expect(body.tools[0].function.parameters).toEqual({ type: 'object', properties: {} });
    expect(toolCallsOf(await ask('assistant', tools[0]!.replace('notes__', '')))).toMatchObject([
      { status: 'FAILED', output: expect.stringContaining('A cat.') },
    ]);
  });
});
