#!/usr/bin/env node
// Stands in for Codex or OpenCode, to send what the real programs rarely do. A prompt's last line is a JSON list of
// the lines to send. After them it says "End." and ends the turn.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import split from 'split2';

const linesIn = (prompt) => JSON.parse(prompt.split('\n').at(-1));

/** A null in the list waits for the answer to a request, and says it. */
function playCodex() {
  const threadId = 'thread';
  const input = process.stdin.pipe(split('\n', JSON.parse));
  const send = (message) => console.log(JSON.stringify(message));
  const say = (delta) => send({ method: 'item/agentMessage/delta', params: { threadId, itemId: 'last', delta } });
  const announce = (method, status) => send({ method, params: { threadId, turn: { id: 'turn', status } } });

  input.on('data', async ({ id, method, params }) => {
    if (!method || id === undefined) return;
    send({ id, result: { thread: { id: threadId }, model: 'parrot' } });
    if (method !== 'turn/start') return;
    announce('turn/started', 'inProgress');
    for (const line of linesIn(params.input[0].text)) {
      if (line === null) say(JSON.stringify((await once(input, 'data'))[0].result));
      else console.log(line);
    }
    say('End.');
    announce('turn/completed', 'completed');
  });
}

function playOpenCode() {
  const sessionID = 'session';
  let events;
  const print = (line) => events.write(`data: ${line}\n\n`);
  const send = (type, properties) => print(JSON.stringify({ type, properties }));

  const server = createServer(async (request, response) => {
    if (request.url.startsWith('/event')) {
      events = response;
      return send('server.connected', {});
    }
    const body = request.method === 'GET' ? {} : await json(request);
    const info = { id: 'last', sessionID, role: 'assistant', providerID: 'local', modelID: 'parrot' };
    if (request.method === 'PATCH') send('session.updated', { info: body });
    if (body.parts) {
      const prompt = body.parts[0].text;
      const text = prompt.includes('\n') ? 'Told again. End.' : 'End.';
      linesIn(prompt).forEach(print);
      // OpenCode announces a quick answer as complete from the first.
      send('message.updated', { info: { ...info, time: { completed: 1 } } });
      send('message.part.updated', { part: { id: 'end', messageID: 'last', sessionID, type: 'text', text } });
    }
    response.end(JSON.stringify({ id: sessionID, info }));
  });
  server.listen(0, '127.0.0.1', () => console.log(`listening on http://127.0.0.1:${server.address().port}`));
}

if (process.argv[2] === 'app-server') playCodex();
else playOpenCode();
