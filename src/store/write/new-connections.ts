import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { setImmediate as nextTurn } from 'node:timers/promises';

/** Bounds how long a flood of connections can put a commit off. */
const MAX_TURNS = 32;
/** Tells of a connection to any server of this process. They all share the event loop. */
const CHANNEL = 'net.server.socket';

/**
 * Node accepts one connection in each turn of the event loop. With a large commit in every turn, a busy server would
 * leave new callers waiting for many seconds.
 */
export class NewConnections {
  #hasArrived = false;
  readonly #onConnection = () => {
    this.#hasArrived = true;
  };

  constructor() {
    subscribe(CHANNEL, this.#onConnection);
  }

  stopWatching(): void {
    unsubscribe(CHANNEL, this.#onConnection);
  }

  /** Waits for the next turn, and for more while each brings a connection. */
  async yieldToNewConnections(): Promise<void> {
    await nextTurn();
    for (let turns = 1; this.#hasArrived && turns < MAX_TURNS; turns++) {
      this.#hasArrived = false;
      await nextTurn();
    }
  }
}
