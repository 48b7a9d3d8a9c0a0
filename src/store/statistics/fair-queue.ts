import pLimit, { type LimitFunction } from 'p-limit';
import { Refusal } from '../../domain/errors.ts';

const MAX_WAITING = 1000;

/** Runs one query at a time, and lets callers take turns, so that one's many queries cannot starve another's few. */
export function createFairQueue() {
  const oneAtATime = pLimit(1);
  const lines = new Map<string, { readonly inOrder: LimitFunction; length: number }>();

  return async <Result>(caller: string, query: () => Promise<Result>): Promise<Result> => {
    const line = lines.get(caller) ?? { inOrder: pLimit(1), length: 0 };
    if (line.length >= MAX_WAITING) {
      throw new Refusal('LIMIT_EXCEEDED', `${MAX_WAITING} of your statistics are waiting already. Try again later.`);
    }
    lines.set(caller, line);
    line.length += 1;
    try {
      return await line.inOrder(() => oneAtATime(query));
    } finally {
      line.length -= 1;
      if (line.length === 0) lines.delete(caller);
    }
  };
}
