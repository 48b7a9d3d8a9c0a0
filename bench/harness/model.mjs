// An OpenAI-compatible model that takes no time. The model's name chooses what it streams.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setInterval as every } from 'node:timers/promises';
import { clockMs, DELTAS } from './script.mjs';

const stats = { calls: 0, lastMessageCount: 0 };

const SCRIPTS = {
  mock(write) {
    for (const delta of DELTAS) write(delta);
  },
  /** The last chunk is the time at which it was sent. */
  stamped(write) {
    SCRIPTS.mock(write);
    write(`${clockMs()}`);
  },
  /** Twenty chunks a second, each the time at which it was sent, for as many seconds as the prompt says. */
  async paced(write, request, response) {
    let left = 20 * Number(request.messages.at(-1).content);
    for await (const _ of every(50)) {
      write(`${clockMs()} `);
      if (--left <= 0 || response.destroyed) break;
    }
  },
};

async function complete(request, response) {
  stats.calls += 1;
  stats.lastMessageCount = request.messages.filter(({ role }) => role === 'user' || role === 'assistant').length;
  const created = Math.floor(Date.now() / 1000);
  const head = { id: `chatcmpl-${stats.calls}`, object: 'chat.completion.chunk', created, model: request.model };
  const send = (body) => response.write(`data: ${JSON.stringify({ ...head, ...body })}\n\n`);
  const choice = (delta, finish_reason = null) => send({ choices: [{ index: 0, delta, finish_reason }] });
  let chunks = 0;
  const write = (content) => choice(chunks++ === 0 ? { role: 'assistant', content } : { content });

  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' });
  await SCRIPTS[request.model](write, request, response);
  choice({}, 'stop');
  const prompt = 10 * request.messages.length;
  send({ choices: [], usage: { prompt_tokens: prompt, completion_tokens: chunks, total_tokens: prompt + chunks } });
  response.end('data: [DONE]\n\n');
}

createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
  if (request.method === 'GET') response.end(JSON.stringify(stats));
  else
    await json(request).then(
      (body) => complete(body, response),
      () => response.destroy(),
    );
}).listen(Number(process.env.PORT), '127.0.0.1');
