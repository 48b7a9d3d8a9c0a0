/** One subscriber's doorbell. Rings that come while it is busy count as one. */
export class Watch {
  isClosed = false;
  #hasRung = false;
  #wake: (() => void) | undefined;

  constructor(private readonly onClose: () => void) {}

  ring(): void {
    this.#hasRung = true;
    this.#wake?.();
  }

  /** Resolves at the first ring since the last call, or when the watch is closed. */
  async next(): Promise<void> {
    if (!this.#hasRung && !this.isClosed) {
      await new Promise<void>((wake) => {
        this.#wake = wake;
      });
    }
    this.#hasRung = false;
    this.#wake = undefined;
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.onClose();
    this.ring();
  }

  /** A generator's own `return` waits behind its pending `await`, which would leak an idle subscription. */
  closeWith<Item>(items: AsyncGenerator<Item, void>): AsyncIterableIterator<Item> {
    return new ClosingIterator(this, items);
  }
}

class ClosingIterator<Item> implements AsyncIterableIterator<Item> {
  constructor(
    private readonly watch: Watch,
    private readonly items: AsyncGenerator<Item, void>,
  ) {}

  next(): Promise<IteratorResult<Item>> {
    return this.items.next();
  }

  return(): Promise<IteratorResult<Item>> {
    this.watch.close();
    return this.items.return();
  }

  [Symbol.asyncIterator](): this {
    return this;
  }
}
