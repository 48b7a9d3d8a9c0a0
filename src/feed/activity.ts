import { Refusal } from '../domain/errors.ts';
import type { Notice } from '../domain/rules/commit.ts';
import { sees, type Viewer } from '../domain/viewer.ts';
import { Watch } from './watch.ts';

const MAX_BACKLOG = 10_000;

export type ThreadActivity = Pick<Notice, 'threadId'>;

interface Subscriber {
  readonly viewer: Viewer;
  readonly watch: Watch;
  /** A thread that changes again before it is sent stands here once. */
  readonly backlog: Set<string>;
}

/** Tells which threads have changed. It is live only: a list is refreshed by querying it. */
export class ActivityFeed {
  readonly #byTenant = new Map<string, Set<Subscriber>>();

  /** Those that have a subscriber. */
  get tenants(): string[] {
    return [...this.#byTenant.keys()];
  }

  hear(notice: Pick<Notice, 'tenant' | 'threadId' | 'ownerId' | 'isActivity'>): void {
    if (!notice.isActivity) return;
    for (const { viewer, watch, backlog } of this.#byTenant.get(notice.tenant) ?? []) {
      if (!sees(viewer, notice) || backlog.size > MAX_BACKLOG) continue;
      backlog.add(notice.threadId);
      watch.ring();
    }
  }

  follow(viewer: Viewer): AsyncIterableIterator<ThreadActivity> {
    const subscribers = this.#byTenant.get(viewer.tenant) ?? new Set();
    const watch = new Watch(() => {
      subscribers.delete(subscriber);
      if (subscribers.size === 0) this.#byTenant.delete(viewer.tenant);
    });
    const subscriber: Subscriber = { viewer, watch, backlog: new Set() };
    this.#byTenant.set(viewer.tenant, subscribers.add(subscriber));
    return watch.closeWith(changes(subscriber));
  }

  close(): void {
    for (const subscribers of this.#byTenant.values()) for (const { watch } of subscribers) watch.close();
  }
}

async function* changes({ watch, backlog }: Subscriber): AsyncGenerator<ThreadActivity, void> {
  try {
    for (; !watch.isClosed; await watch.next()) {
      for (const threadId of backlog) {
        if (backlog.size > MAX_BACKLOG) {
          throw new Refusal('LIMIT_EXCEEDED', `The subscriber is over ${MAX_BACKLOG} threads behind. Query them anew.`);
        }
        backlog.delete(threadId);
        yield { threadId };
      }
    }
  } finally {
    watch.close();
  }
}
