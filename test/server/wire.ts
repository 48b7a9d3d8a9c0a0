import { once } from 'node:events';
import { type IncomingMessage, type OutgoingHttpHeaders, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { createParser } from 'eventsource-parser';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import type { TestClient } from '../support/client.ts';

// These tests are about the transports, so they speak them with no client library in between.

export interface Target {
  /** Without a path. */
  url: string;
  token?: string;
}

interface Sending {
  method?: string;
  path?: string;
  headers?: OutgoingHttpHeaders;
  /** A list is sent in chunks, with no length declared. */
  body?: string | string[];
}

async function respondTo({ url, token }: Target, { path = '/graphql', headers, body, method }: Sending) {
  const outgoing = request(url + path, {
    method: method ?? (body === undefined ? 'GET' : 'POST'),
    headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }), ...headers },
  });
  for (const chunk of Array.isArray(body) ? body : []) outgoing.write(chunk);
  outgoing.end(Array.isArray(body) ? undefined : body);
  return (await once(outgoing, 'response'))[0] as IncomingMessage;
}

export async function send(target: Target, sending: Sending) {
  const response = await respondTo(target, sending);
  const { statusCode: status, headers } = response;
  const body = await text(response);
  return {
    status,
    headers,
    body,
    ...(headers['content-type']?.includes('json') && JSON.parse(body)),
    httpStatus: status,
  };
}

export const post = (target: Target, query: string, variables?: object, headers?: OutgoingHttpHeaders) =>
  send(target, { body: JSON.stringify({ query, variables }), headers });

function inbox() {
  const received: any[] = [];
  const waiters = new Set<() => void>();
  return {
    received,
    add(message: unknown) {
      received.push(message);
      for (const check of waiters) check();
    },
    /** The first message that passes the test, whether it has come already or not. */
    find: (test: (message: any) => unknown = () => true) =>
      new Promise<any>((resolve) => {
        let at = 0;
        const check = () => {
          while (at < received.length && !test(received[at])) at++;
          if (at === received.length) return;
          waiters.delete(check);
          resolve(received[at]);
        };
        waiters.add(check);
        check();
      }),
  };
}

export async function openEvents(target: Target, query: string, variables?: object, accept = 'text/event-stream') {
  const response = await respondTo(target, { body: JSON.stringify({ query, variables }), headers: { accept } });
  onTestFinished(() => void response.destroy());
  const { add, ...events } = inbox();
  const parser = createParser({
    onEvent: ({ event, data }) => add({ type: event, payload: data && JSON.parse(data) }),
  });
  response
    .setEncoding('utf8')
    .on('data', parser.feed)
    .on('error', () => {});
  return { ...events, response, closed: new Promise((resolve) => response.on('close', resolve)) };
}

/** Sends connection_init, and does not wait for the answer. */
export async function dial({ url, token }: Target, headers: Record<string, string> = {}, path = '/graphql') {
  const socket = new WebSocket(url + path, 'graphql-transport-ws', { headers });
  onTestFinished(() => socket.terminate());
  const { add, ...messages } = inbox();
  socket.on('message', (data) => add(JSON.parse(String(data))));
  const closed = new Promise<{ code: number; reason: string }>((resolve) =>
    socket.on('close', (code, reason) => resolve({ code, reason: String(reason) })),
  );
  await once(socket, 'open');
  socket.on('error', () => {});
  const say = (message: object) => socket.send(JSON.stringify(message));
  say({ type: 'connection_init', payload: { token } });
  return {
    ...messages,
    socket,
    closed,
    say,
    /** Resolves with the operation's first message. */
    start(id: string, query: string, variables?: object) {
      say({ id, type: 'subscribe', payload: { query, variables } });
      return messages.find((message) => message.id === id);
    },
  };
}

export async function connect(...args: Parameters<typeof dial>) {
  const client = await dial(...args);
  await client.find(({ type }) => type === 'connection_ack');
  return client;
}

export const EVENTS = `subscription ($threadId: ID!, $after: Int) {
  threadEvents(threadId: $threadId, after: $after) { sequence ... on StateEvent { key value } ... on TextDelta { text } }
}`;

/** It has one event, so a subscription to it shows at once that it is open. */
export async function newThread(client: TestClient, input = {}): Promise<string> {
  const { thread } = await client.createThread(input);
  await client.saveState({ threadId: thread.id, set: { first: true } });
  return thread.id;
}

export async function metric(target: Target, name: string): Promise<number> {
  const { body } = await send(target, { path: '/metrics' });
  return Number(
    body
      .split('\n')
      .find((line: string) => line.startsWith(`${name} `))
      ?.slice(name.length),
  );
}
