import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { createElement } from 'react';
import { renderToString } from 'react-dom/server';
import { build } from 'vite';
import { expect, it, onTestFinished, vi } from 'vitest';
import { createClient } from '../../src/client/index.ts';
import { ThreadhostProvider, useTask, useThread, useThreadState } from '../../src/client/react.ts';

it('bundles the client for a browser in under 25 kB gzipped, with no server code', async () => {
  const input = fileURLToPath(new URL('../../src/client/index.ts', import.meta.url));
  const { output }: any = await build({
    configFile: false,
    logLevel: 'silent',
    build: { write: false, rolldownOptions: { input, preserveEntrySignatures: 'strict' } },
  });
  const [chunk, ...others] = output;

  expect(others).toEqual([]);
  expect(chunk.exports).toContain('createClient');
  expect(gzipSync(chunk.code).length).toBeLessThan(25_000);
  const allowed = /\/src\/client\/|\/node_modules\/(graphql-ws|p-retry|is-network-error|uuid)\//;
  expect(chunk.moduleIds.filter((id: string) => !allowed.test(id))).toEqual([]);
});

function Chat() {
  const { status, messages } = useThread('some-thread');
  const task = useTask('some-thread', 'check');
  const inherited = useThreadState('some-thread', 'constructor');
  return `${status} ${messages.length} ${task.isRunning} ${inherited}`;
}

it('renders the hooks on a server without connecting', () => {
  const fetching = vi.spyOn(globalThis, 'fetch');
  onTestFinished(() => fetching.mockRestore());
  const token = vi.fn();
  const client = createClient({ url: '/graphql', token });

  const html = renderToString(createElement(ThreadhostProvider, { client }, createElement(Chat)));

  expect(html).toBe('loading 0 false undefined');
  expect(token).not.toHaveBeenCalled();
  expect(fetching).not.toHaveBeenCalled();
});

it('hydrates from the loading view, whatever the client knows by then', () => {
  const client = createClient({ url: '/graphql', token: () => new Promise(() => {}) });
  const thread = client.thread('some-thread');
  thread.send('Early');

  const html = renderToString(createElement(ThreadhostProvider, { client }, createElement(Chat)));

  expect(thread.current().messages).toHaveLength(1);
  expect(html).toBe('loading 0 false undefined');
});

it('says so when a hook has no provider', () => {
  expect(() => renderToString(createElement(Chat))).toThrow(/need a <ThreadhostProvider/);
});
