import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'graphql-ws';
import WebSocket from 'ws';
import { type Member, TOKEN } from './fleet.ts';

const RETRY_MS = 200;

export const EVENT_FIELDS = `__typename sequence runId
  ... on RunEvent { runStatus }
  ... on TextDelta { messageId offset text }
  ... on ToolCallEvent { toolCallStatus toolCall { id } }
  ... on TaskEvent { name taskStatus }
  ... on StateEvent { key value }`;

export interface SeenEvent {
  __typename: string;
  sequence: number;
  runId: string | null;
  runStatus?: string;
  toolCallStatus?: string;
  toolCall?: { id: string };
}

/** Callers that behave as the manual advises: they repeat a request that failed, and resume after the last sequence. */
export class Clients {
  repeatedRequests = 0;
  resumedSubscriptions = 0;
  readonly #sockets = new Set<WebSocket>();
  #turn = 0;

  constructor(
    private readonly apis: readonly Member[],
    private readonly signal: AbortSignal,
  ) {}

  /** Resolves with the operation's only field, once some process has answered it. */
  async request(query: string, variables: object) {
    for (; ; await sleep(RETRY_MS, undefined, { signal: this.signal })) {
      const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
      const answer = await fetch(`http://${this.#nextAddress()}`, {
        method: 'POST',
        headers,
        body: JSON.stringify({ query, variables }),
      })
        .then((response) => response.json())
        .catch(() => undefined);
      if (answer && !answer.errors) return Object.values(answer.data)[0] as any;
      for (const error of answer?.errors ?? [])
        assert.equal(error.extensions?.code, 'UNAVAILABLE', JSON.stringify(answer));
      this.repeatedRequests += 1;
    }
  }

  /** Passes on events just as they come, so that a gap or a repeat shows. The result ends the subscription. */
  follow(threadId: string, onEvent: (event: SeenEvent) => void) {
    const query = `subscription ($threadId: ID!, $after: Int) {
      threadEvents(threadId: $threadId, after: $after, background: true) { ${EVENT_FIELDS} } }`;
    let after = 0;
    let isOver = false;
    let hangUp = () => {};

    const subscribe = async () => {
      const client = createClient({
        url: `ws://${this.#nextAddress()}`,
        webSocketImpl: WebSocket,
        connectionParams: { token: TOKEN },
        retryAttempts: 0,
        on: { opened: (socket) => this.#watch(socket as WebSocket) },
      });
      const results = client.iterate<{ threadEvents: SeenEvent }>({ query, variables: { threadId, after } });
      hangUp = () => void results.return?.();
      for await (const { data } of results) {
        if (!data) break;
        after = data.threadEvents.sequence;
        onEvent(data.threadEvents);
      }
    };
    void (async () => {
      for (; !isOver && !this.signal.aborted; await sleep(RETRY_MS)) {
        await subscribe().catch(() => {});
        if (!isOver) this.resumedSubscriptions += 1;
      }
    })();
    return () => {
      isOver = true;
      hangUp();
    };
  }

  cutSockets() {
    for (const socket of this.#sockets) socket.terminate();
  }

  #watch(socket: WebSocket) {
    this.#sockets.add(socket.on('close', () => this.#sockets.delete(socket)));
  }

  #nextAddress() {
    return `127.0.0.1:${this.apis[this.#turn++ % this.apis.length]?.port}/graphql`;
  }
}
