// The floor: no server and no storage, only the client and the mock model.
import { randomUUID } from 'node:crypto';
import { streamTurn } from '../../harness/http.mjs';

const threads = new Map();
let url;

export async function start({ modelUrl }) {
  url = `${modelUrl}/chat/completions`;
  const forget = async () => threads.clear();
  return { pid: null, stop: forget, kill: forget };
}

export async function createThread() {
  const id = randomUUID();
  threads.set(id, []);
  return id;
}

export async function turn(threadId, prompt) {
  const messages = threads.get(threadId);
  messages.push({ role: 'user', content: prompt });
  const result = await streamTurn(
    url,
    { model: 'mock', stream: true, messages },
    (data) => data.choices[0]?.delta.content,
  );
  messages.push({ role: 'assistant', content: result.text });
  return result;
}

export async function history(threadId) {
  return (threads.get(threadId) ?? []).map(({ role, content }) => ({ role, text: content }));
}
