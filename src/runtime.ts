import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from './config/schema.ts';
import { SetupError } from './domain/errors.ts';
import type { Log } from './domain/log.ts';
import type { Run } from './domain/records/run.ts';
import { type Commit, type Notice, noticeOf } from './domain/rules/commit.ts';
import { prepareCodingAgents } from './executors/coding/start-up.ts';
import { createExecutors } from './executors/registry.ts';
import { ActivityFeed } from './feed/activity.ts';
import { createActivityPoll } from './feed/activity-poll.ts';
import { Feed } from './feed/feed.ts';
import { createQueue } from './queue/create.ts';
import { repeat } from './queue/repeat.ts';
import { createServices, type Services } from './services/index.ts';
import { ErasureJobs } from './services/owners/erasure-jobs.ts';
import { pruneEvents, pruneEveryMs } from './store/admin/retention.ts';
import { openDatabase } from './store/open.ts';
import { createStore, type Store } from './store/store.ts';
import { PURGE_EVERY_MS, purgeLeftovers } from './store/write/purge.ts';
import { watchDeadlines } from './worker/background/deadlines.ts';
import { watchFolders } from './worker/background/folders.ts';
import { createBackgroundWork } from './worker/background/index.ts';
import { Worker } from './worker/worker.ts';

/** A commit whose outcome is in doubt waits for the database. A server that is stopping waits only this long for it. */
const LAST_COMMIT_MS = 5000;

const SWEEP_MS = 600_000;

const briefly = (work: Promise<unknown>) => Promise.race([work, sleep(LAST_COMMIT_MS, undefined, { ref: false })]);

/** Everything below the HTTP server. */
export interface Runtime {
  readonly services: Services;
  readonly store: Store;
  isReady(): Promise<boolean>;
  /** Hears of each run that this process closes. */
  onRunSettled(listener: (run: Run) => void): void;
  activeRuns(): number;
  /** Starts no more runs, lets those under way finish for the grace period, and interrupts the rest. */
  drain(): Promise<void>;
  close(): Promise<void>;
}

export async function openRuntime(config: Config, log: Log): Promise<Runtime> {
  if (config.role !== 'all' && !config.databaseUrl) {
    throw new SetupError(`The role "${config.role}" needs other processes, and so PostgreSQL. Set --database-url.`);
  }
  const queue = await createQueue(config, log);
  const database = await openDatabase(config, { exclusive: true });
  const store = createStore(database, config, { ...queue, onCommit }, log);
  const feed = new Feed(store);
  const activity = new ActivityFeed();
  const pollActivity = createActivityPoll(database, activity);
  const worker = new Worker(config, store, log, queue.workerId, createExecutors({ config, log }));
  const settledListeners: ((run: Run) => void)[] = [];
  const background = createBackgroundWork(config, store, log);
  const context = { config, log, store, feed, activity, background };
  const erasureJobs = new ErasureJobs(context);

  function hear(notice: Notice, commit?: Commit): void {
    feed.hear(notice, commit?.changes.events);
    activity.hear(notice);
    worker.hear(notice, commit?.head);
  }

  function onCommit(commit: Commit): void {
    hear(noticeOf(commit), commit);
    queue.onCommit(commit);
    background.onCommit(commit);
    for (const run of commit.runs) if (run.phase === 'closed') for (const listener of settledListeners) listener(run);
  }

  async function poll(missedSince?: number): Promise<void> {
    await Promise.all([feed.poll(), worker.poll(), missedSince !== undefined && pollActivity(missedSince)]);
  }

  const { eventDays } = config.retention;
  const unusedMs = Math.ceil(config.attachments.keepUnusedSeconds * 1000);
  const sweep = (signal: AbortSignal) => store.attachments.sweep(Date.now() - unusedMs, signal);
  const chores = [watchDeadlines(store, log), repeat(Math.min(unusedMs, SWEEP_MS), 'remove unused files', log, sweep)];
  chores.push(background.stop, () => erasureJobs.stop());
  chores.push(repeat(PURGE_EVERY_MS, 'finish deletions', log, (signal) => purgeLeftovers(database, signal), 0));
  if (config.coding.removeFolders) chores.push(watchFolders({ config, log }, store));
  if (eventDays !== undefined) {
    const prune = (signal: AbortSignal) => pruneEvents(store, eventDays, signal);
    chores.push(repeat(pruneEveryMs(eventDays), 'prune events', log, prune, 0));
  }

  async function close(): Promise<void> {
    feed.close();
    activity.close();
    await briefly(Promise.all([queue.stopChores(), ...chores.map((stop) => stop())]).then(() => store.writer.idle()));
    store.writer.close();
    await queue.close();
    await database.close();
  }

  try {
    await prepareCodingAgents({ config, log });
    await background.prepare();
    await queue.start({
      store,
      hear,
      execute: async (claim) => void (await worker.execute(claim)),
      poll,
    });
    await erasureJobs.start();
    background.start();
  } catch (error) {
    await close();
    throw error;
  }

  return {
    services: createServices({ ...context, erasureJobs }),
    store,
    isReady: database.isReachable,
    onRunSettled: (listener) => void settledListeners.push(listener),
    activeRuns: () => worker.activeRuns,
    async drain() {
      // A run that was claimed in the commit under way must be among those that are waited for.
      await briefly(queue.pause().then(() => store.writer.idle()));
      await worker.drain();
      feed.endWaits();
    },
    close,
  };
}
