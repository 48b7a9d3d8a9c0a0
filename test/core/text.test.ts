import { randomBytes } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { conversationOf, openSession, stateOf, wait, withModel } from './fixture.ts';

const TEXTS = {
  emoji: '👩‍👩‍👧 🇳🇴',
  'right-to-left text': 'שלום \u202eمرحبا',
  NUL: 'a\u0000b',
  'a lone surrogate': 'a\ud800b\udc00',
  'an escape that is only text': 'a\\u0000 "b" \\',
  'SQL and its placeholders': '\'); DROP TABLE "Run"; -- ? $1 %_',
  'a line separator': 'a\u2028b\r\nc',
  'the word __proto__': '__proto__',
};

describe.each(Object.entries(TEXTS))('%s', (_, text: any) => {
  it('comes back unchanged from prompts, answers, tool results, names and the state', async () => {
    const tools = { look: { description: 'Looks.', run: () => text } };
    const { server, model } = await withModel(
      ({ model, toolResults }) =>
        model === 'large' && toolResults.length === 0 ? [{ tool: 'look', input: {} }] : text,
      {},
      { tools, permissionMode: 'bypass-permissions' },
    );
    const named = { externalId: text, ownerId: text, title: text };
    const threadId = (await server.createThread({ ...named, metadata: { [text]: text } })).thread.id;
    const { ask, dispatch } = await openSession(server, { threadId });
    await ask(text, { clientMessageId: text, idempotencyKey: text, ...wait });
    await dispatch(text, text, wait);
    await server.saveState({ threadId, set: { [text]: { [text]: text } } });
    await server.restart();

    const thread = await server.thread(threadId);
    expect(thread).toMatchObject({ ...named, tasks: { nodes: [{ name: text, result: text }] } });
    expect(JSON.stringify(thread.metadata)).toBe(JSON.stringify({ [text]: text }));
    expect(await conversationOf(server, threadId)).toEqual([text, text]);
    expect(thread.messages.nodes).toMatchObject([{ clientMessageId: text }, { parts: [{ output: text }, { text }] }]);
    // Providers refuse a lone surrogate, so a model gets U+FFFD in its place.
    expect(model.requests[1]).toMatchObject({ prompt: text.toWellFormed(), toolResults: [text.toWellFormed()] });
    const state = Object.entries((await stateOf(server, threadId)) as object).map((entry) => JSON.stringify(entry));
    expect(state.sort()).toEqual(
      [
        [`${text}:result`, text],
        [text, { [text]: text }],
      ]
        .map((entry) => JSON.stringify(entry))
        .sort(),
    );

    const found = await server.request(
      `query ($text: String!) {
        threadByExternalId(externalId: $text, ownerId: $text) { tasks(name: $text) { nodes { name } } }
        threads(ownerId: $text) { nodes { id } }
      }`,
      { text },
    );
    expect(found).toEqual({
      threadByExternalId: { tasks: { nodes: [{ name: text }] } },
      threads: { nodes: [{ id: threadId }] },
    });
  });
});

it("a model's name of any length is cut to what an index can hold", async () => {
  const { server } = await withModel(() => ({ model: randomBytes(4000).toString('hex'), pieces: ['Hi'] }));
  const run = await (await openSession(server)).ask('Hi', wait);
  expect(run).toMatchObject({ status: 'COMPLETED', cost: { complete: true } });
  expect(run.modelId).toHaveLength(200);
});
