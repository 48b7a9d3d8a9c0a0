import { GraphQLError, getOperationAST, parse } from 'graphql';
import { describe, expect, it } from 'vitest';
import { schema } from '../../src/schema/index.ts';
import { createPlainText } from '../../src/server/graphql/plain-events.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { startServer } from '../support/server.ts';
import { connect, post } from './wire.ts';

const EVERY_SCALAR = `__typename sequence createdAt runId
  ... on SessionEvent { sessionStatus }
  ... on RunEvent { runStatus }
  ... on TextDelta { messageId partIndex channel offset text }
  ... on ToolCallEvent { messageId partIndex toolCallStatus }
  ... on TaskEvent { name taskStatus stateKey value }
  ... on StateEvent { version key value removed }`;

const SELECTIONS = {
  'every scalar': [EVERY_SCALAR, ''],
  'aliases, also awkward ones': ['__proto__: sequence constructor: __typename again: sequence', ''],
  'fields that repeat': ['runId ... { sequence runId } ... on ThreadEvent { createdAt sequence }', ''],
  'named fragments': [
    '...Text ...Any ...Text',
    'fragment Any on ThreadEvent { sequence ...Text } fragment Text on TextDelta { text ... on ThreadEvent { runId } }',
  ],
  'nothing of most events': ['... on TextDelta { text }', ''],
  directives: ['sequence runId @skip(if: true) ... on TextDelta @include(if: false) { text }', ''],
  'objects beside scalars': ['sequence ... on RunEvent { runStatus run { id } } ... on TextDelta { text }', ''],
};

async function startWithEveryKindOfEvent() {
  const answer = 'A "quote", a \\, a \0, a line\nand 😀.';
  const model = await startScriptedModel(({ toolResults }) =>
    toolResults[0] ? answer : [{ tool: 'read', input: {} }],
  );
  const read = { description: 'Reads.', effect: 'read' as const, run: () => 'Read.' };
  const server = await startServer({
    providers: { local: model.provider() },
    agents: { reader: { executor: 'model', model: 'local/a', tools: { read } } },
  });
  const { threadId } = (await server.spawnSession({ agent: 'reader', prompt: 'Read', wait: true })).run;
  await server.dispatchTask({ threadId, name: 'check', agent: 'reader', input: 'Read', wait: true });
  await server.saveState({ threadId, set: { nested: { list: [0, false, null, ''] }, none: null } });
  await server.saveState({ threadId, remove: ['nested'] });
  return { server, threadId };
}

describe("a subscription's results are those of the same selection in a query", () => {
  it.each(Object.entries(SELECTIONS))('with %s', async (_, [selection, fragments]) => {
    const { server, threadId } = await startWithEveryKindOfEvent();
    const query = (fields: string) => `{ thread(id: "${threadId}") { events(background: true) { ${fields} } } }`;
    const kinds = (await post(server, query('__typename'))).data.thread.events.map(({ __typename }) => __typename);
    expect(new Set(kinds).size).toBe(schema.getPossibleTypes(schema.getType('ThreadEvent') as never).length);
    const { events } = (await post(server, query(selection) + fragments)).data.thread;

    const socket = await connect(server);
    await socket.start(
      '1',
      `subscription { event: threadEvents(threadId: "${threadId}", background: true) { ${selection} } } ${fragments}`,
    );
    await socket.find(() => socket.received.length > events.length);
    // As text, so that the order of the fields counts too.
    expect(socket.received.slice(1).map(({ payload }) => JSON.stringify(payload))).toEqual(
      events.map((event) => JSON.stringify({ data: { event } })),
    );
  });
});

it('streamed text with every scalar selected needs no execution', () => {
  const document = parse(`subscription { threadEvents(threadId: "a") { ${EVERY_SCALAR} } }`);
  const plainText = createPlainText(schema, document, getOperationAST(document)!, 1 << 20);
  const event = { type: 'text', sequence: 1, createdAt: 0, messageId: 'm', partIndex: 0, channel: 'ANSWER', offset: 0 };
  expect(plainText?.({ ...event, runId: null, text: 'Hi' })).toContain('"text":"Hi"');
});

it("an event's result is held to limits.replyBytes, however plain it is", async () => {
  const server = await startServer({ limits: { replyBytes: 20_000 } });
  const { thread } = await server.createThread({});
  await server.saveState({ threadId: thread.id, set: { long: 'x'.repeat(4000) } });
  const socket = await connect(server);
  const copies = async (count: number) => {
    const fields = Array.from({ length: count }, (_, at) => `copy${at}: value`).join(' ');
    return (await socket.start(`${count}`, `subscription { stateChanges(threadId: "${thread.id}") { ${fields} } }`))
      .payload;
  };
  expect((await copies(2)).data.stateChanges.copy1).toHaveLength(4000);
  expect((await copies(6)).errors).toMatchObject([{ extensions: { limit: 'replyBytes' } }]);
});

describe('what the configuration adds is not passed over:', () => {
  it('a resolver on a root type of its own', async () => {
    const mine = {
      async *subscribe() {
        yield { type: 'state', key: 'secret' };
      },
      resolve: () => null,
    };
    const typeDefs = 'schema { query: Query mutation: Mutation subscription: Mine } type Mine { mine: StateEvent }';
    const socket = await connect(await startServer({ graphql: { typeDefs, resolvers: { Mine: { mine } } } }));
    expect((await socket.start('1', 'subscription { mine { key } }')).payload).toEqual({ data: { mine: null } });
  });

  it("a scalar's error, which is one field's and does not end the subscription", async () => {
    const __serialize = () => {
      throw new GraphQLError('No times.');
    };
    const server = await startServer({ graphql: { resolvers: { DateTime: { __serialize } } } });
    const { thread } = await server.host.threads.create({});
    await server.host.state.save({ threadId: thread.id, set: { first: true } });
    const socket = await connect(server);
    expect(
      await socket.start('1', `subscription { stateChanges(threadId: "${thread.id}") { createdAt } }`),
    ).toMatchObject({
      type: 'next',
      payload: { errors: [{ message: 'No times.', path: ['stateChanges', 'createdAt'] }] },
    });
  });
});
