import type { Sink } from 'graphql-ws';

export interface StreamError {
  message: string;
  extensions?: { code?: string };
}

/** What a subscription has delivered, and ways to wait for more. */
export class Stream<Item> {
  readonly items: Item[] = [];
  /** Resolves with the errors that ended it, or with none when it completed. */
  readonly ended: Promise<StreamError[]>;
  readonly close: () => void;
  readonly #waiters = new Set<() => void>();

  constructor(subscribe: (sink: Sink<{ data?: object | null; errors?: readonly StreamError[] }>) => () => void) {
    let end: (errors: StreamError[]) => void;
    this.ended = new Promise((resolve) => {
      end = resolve;
    });
    this.close = subscribe({
      next: ({ data, errors }) => {
        if (errors) return end([...errors]);
        this.items.push(Object.values(data ?? {})[0]);
        for (const check of this.#waiters) check();
      },
      error: (error) => end(Array.isArray(error) ? error : [error as StreamError]),
      complete: () => end([]),
    });
  }

  /** The first item that passes the test, whether it has come already or not. Rejects if the stream ends first. */
  until(test: (item: Item) => unknown = () => true): Promise<Item> {
    return new Promise((resolve, reject) => {
      let at = 0;
      const check = () => {
        while (at < this.items.length && !test(this.items[at] as Item)) at++;
        if (at === this.items.length) return;
        this.#waiters.delete(check);
        resolve(this.items[at] as Item);
      };
      this.#waiters.add(check);
      check();
      this.ended.then(([error]) => reject(new Error(`The subscription ended: ${error?.message ?? 'no error'}`)));
    });
  }

  /** The first item that has all of these values. */
  find(fields: Record<string, unknown>): Promise<Item> {
    return this.until((item) => Object.entries(fields).every(([name, value]) => item[name as keyof Item] === value));
  }
}
