import { setTimeout as sleep } from 'node:timers/promises';
import { listenAsModel } from '../../support/scripted-model/server.ts';

const WORDS = ['Every ', 'word ', 'of ', 'this ', 'answer ', 'is ', 'kept.'];

export const ANSWER = WORDS.join('');

/** Calls the tool that a prompt's last line starts with. Otherwise it answers slowly enough to be caught in mid-sentence. */
export const startModel = () =>
  listenAsModel(({ prompt, tools, messages, unansweredCalls }) => {
    if (unansweredCalls.length > 0) return { status: 400, message: 'A tool call in the history has no answer.' };
    const tool = tools.find((name) => prompt.split('\n').at(-1)?.startsWith(`${name} `));
    if (tool && messages.at(-1)?.role === 'user') return [{ tool, input: {} }];
    return WORDS.flatMap((word, at) => [sleep(40 * at), word]);
  });
