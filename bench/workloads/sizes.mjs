// Whether ten times the size costs more than ten times the work.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { repeat, times } from '../harness/sampling.mjs';
import { treeUsage } from '../harness/usage.mjs';

const WORD = 'thirty-two bytes of plain prose ';
const PERMITS = 5;
const STATE = 'query ($id: ID!) { thread(id: $id) { state { values } } }';
const PAGE = 'query ($first: Int) { runs(first: $first) { nodes { id status output thread { id } } } }';

function check(what, actual, expected) {
  if (actual !== expected) throw new Error(`${what} is ${actual}, not ${expected}.`);
}

/** Answers with as many chunks as the prompt's first word says, unless it is told to hold its answers back. */
async function startModel(bench) {
  let release;
  let gate;
  const server = createServer(async (request, response) => {
    const { messages } = await json(request);
    await gate;
    const chunk = (delta, finish_reason) => `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;
    const answer = chunk({ content: WORD }).repeat(Number.parseInt(messages.at(-1).content, 10));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(`${answer}${chunk({}, 'stop')}data: [DONE]\n\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  bench.defer(() => server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    hold() {
      gate = new Promise((resolve) => {
        release = resolve;
      });
    },
    release: () => release(),
  };
}

async function ask(api, chunks, padding = '') {
  const input = { agent: 'mock', prompt: `${chunks} ${padding}`, wait: true };
  const { run } = await api.mutate('spawnSession', input, 'run { output }');
  check("The answer's length", run.output?.length, chunks * WORD.length);
}

const newThread = async (api) => (await api.mutate('createThread', {}, 'thread { id }')).thread.id;

/** Each large size is near its default limit, or far above real use. */
const CASES = {
  promptBytes: { large: 960_000, step: (api, bytes) => ask(api, 1, WORD.repeat(bytes / WORD.length)) },
  answerBytes: { large: 1_600_000, step: (api, bytes) => ask(api, bytes / WORD.length) },
  stateKeys: {
    large: 9_000,
    async step(api, keys) {
      const threadId = await newThread(api);
      const set = Object.fromEntries(times(keys, (at) => [`key${at}`, WORD.repeat(4)]));
      await api.mutate('saveState', { threadId, set });
      const { thread } = await api.request(STATE, { id: threadId });
      check('The number of keys', Object.keys(thread.state.values).length, keys);
    },
  },
  queuedRuns: {
    large: 900,
    async step(api, count, model) {
      const threadId = await newThread(api);
      const dispatch = (name, agent, wait) => api.mutate('dispatchTask', { threadId, name, agent, input: '1', wait });
      model.hold();
      await repeat({ count: PERMITS }, (at) => dispatch(`holder${at}`, 'mock'));
      await repeat({ count, lanes: 10 }, (at) => dispatch(`task${at}`, 'echo'));
      model.release();
      await dispatch('last', 'echo', true);
    },
  },
  pageSize: {
    large: 500,
    prepare: (api) => repeat({ count: 500, lanes: 20 }, () => ask(api, 4)),
    step: async (api, first) => check('The page', (await api.request(PAGE, { first })).runs.nodes.length, first),
  },
};

/** One server for each case. A `cpuRatio` of 10 is linear, and the memory is what is resident after each size. */
export async function measureSizes(bench) {
  const model = await startModel(bench);
  const seconds = bench.quick ? 0.3 : 1;
  const results = {};
  for (const [name, { large, prepare, step }] of Object.entries(CASES)) {
    const { server, api } = await bench.threadhost({ modelUrl: model.url });
    const measure = async (size) => {
      const before = treeUsage(server.pid);
      const steps = await repeat({ seconds }, () => step(api, size, model));
      const { cpuMs, rssMiB } = treeUsage(server.pid);
      return { size, cpuMs: (cpuMs - before.cpuMs) / steps.length, rssMiB };
    };
    await prepare?.(api);
    // The first pass loads and compiles the code.
    await measure(large / 10);
    const [tenth, whole] = [await measure(large / 10), await measure(large)];
    results[name] = { tenth, whole, cpuRatio: whole.cpuMs / tenth.cpuMs, rssRatio: whole.rssMiB / tenth.rssMiB };
    await server.kill();
  }
  return results;
}
