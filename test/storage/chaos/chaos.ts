import assert from 'node:assert/strict';
import { setMaxListeners } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkStore } from '../check-store.ts';
import { type AuditedRun, audit } from './audit.ts';
import { Clients } from './clients.ts';
import { converse, type Diary } from './conversation.ts';
import { diceFor } from './dice.ts';
import { faultsFor } from './faults.ts';
import { createFleet, type Fleet } from './fleet.ts';

const MAX_OPEN_CONVERSATIONS = 120;
const NEW_CONVERSATION_MS = 250;

export interface Plan {
  readonly dialect: 'sqlite' | 'postgres';
  readonly seed: string;
  /** It goes on until both numbers are reached. */
  readonly faults: number;
  readonly runs: number;
  onFault?(name: string, runsSoFar: number): void;
}

function tally(names: readonly string[]) {
  const counts: Record<string, number> = {};
  for (const name of names.toSorted()) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

async function loadAndStrike(plan: Plan, fleet: Fleet, clients: Clients, stop: AbortController) {
  const diaries: Diary[] = [];
  const struck: string[] = [];
  const open = new Set<Promise<unknown>>();
  let runs = 0;
  let isStriking = true;

  async function load() {
    for (let number = 0; isStriking && !stop.signal.aborted; await sleep(NEW_CONVERSATION_MS)) {
      if (open.size >= MAX_OPEN_CONVERSATIONS) continue;
      const name = `user-${++number}`;
      const conversation = converse(clients, diceFor(`${plan.seed} ${name}`), name)
        .then((diary) => {
          diaries.push(diary);
          runs += diary.runs.size;
        })
        .catch((error) => stop.abort(error))
        .finally(() => open.delete(conversation));
      open.add(conversation);
    }
    await Promise.all(open);
  }

  async function strike() {
    const dice = diceFor(plan.seed);
    const { faults, over } = faultsFor(fleet, clients, dice);
    for (let deck: string[] = []; (struck.length < plan.faults || runs < plan.runs) && !stop.signal.aborted; ) {
      if (deck.length === 0) deck = dice.shuffled(Object.keys(faults));
      const name = deck.pop() as string;
      await sleep(500 + dice.below(2000));
      await faults[name]?.();
      struck.push(name);
      plan.onFault?.(name, runs);
    }
    await over();
    isStriking = false;
  }

  await Promise.all([load(), strike().catch((error) => stop.abort(error))]);
  stop.signal.throwIfAborted();
  return { diaries, struck };
}

/** Breaks things under load, then audits every thread. Resolves with its figures, and rejects if anything was lost. */
export async function runChaos(plan: Plan) {
  const startedAt = Date.now();
  const fleet = await createFleet(plan.dialect);
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  try {
    await Promise.all(fleet.members.map((member) => member.start()));
    const clients = new Clients(fleet.apis, stop.signal);
    const { diaries, struck } = await loadAndStrike(plan, fleet, clients, stop);

    const marks = readFileSync(fleet.marksFile, 'utf8').split('\n').filter(Boolean);
    const runs: AuditedRun[] = [];
    for (const diary of diaries) runs.push(...(await audit(clients, diary, marks)));
    const { runs: stored } = await clients.request('{ runStatistics { runs } }', {});
    assert.equal(stored, runs.length, 'There are runs that nobody was told of.');
    for (const { crashes, log } of fleet.members) assert.equal(crashes, 0, `A server ended by itself:\n${log}`);
    await Promise.all(fleet.members.map((member) => member.end()));
    await checkStore(fleet.store, { maxConcurrent: 2 });

    return {
      seconds: Math.round((Date.now() - startedAt) / 1000),
      faults: struck.length,
      faultsByKind: tally(struck),
      threads: diaries.length,
      runs: runs.length,
      runsByOutcome: tally(runs.map(({ status, error }) => error?.code ?? status)),
      eventsSeen: diaries.reduce((sum, { events }) => sum + events.length, 0),
      sideEffects: marks.length,
      repeatedRequests: clients.repeatedRequests,
      resumedSubscriptions: clients.resumedSubscriptions,
    };
  } catch (error) {
    for (const { port, log } of fleet.members) console.error(`The server on port ${port} logged:\n${log.slice(-3000)}`);
    throw error;
  } finally {
    stop.abort();
    await fleet.remove();
  }
}
