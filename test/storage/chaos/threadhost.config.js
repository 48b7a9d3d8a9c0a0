import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** A side effect. The audit counts its lines. */
async function leaveMark({ runId, signal }) {
  appendFileSync(process.env.CHAOS_MARKS, `${runId}\n`);
  await sleep(150, undefined, { signal });
  return 'marked';
}

const tool = (effect) => ({ description: 'Leaves a mark.', effect, run: (_input, context) => leaveMark(context) });

export default {
  logLevel: 'error',
  shutdownGraceSeconds: 1,
  providers: { local: { type: 'openai-compatible', baseUrl: process.env.CHAOS_MODEL_URL } },
  prices: { 'local/model': { input: '3', output: '15' } },
  dispatcher: { maxConcurrent: 2 },
  agents: {
    assistant: {
      executor: 'model',
      model: 'local/model',
      tools: { mark: tool('read'), mark_if_allowed: tool('other') },
      onTurnComplete: [{ task: 'check', agent: 'checker' }],
    },
    checker: { executor: 'model', model: 'local/model' },
    marker: { executor: 'code', run: leaveMark },
    review: { executor: 'pipeline', pipeline: { sequence: ['checker', { parallel: ['marker', 'echo'] }] } },
  },
};
