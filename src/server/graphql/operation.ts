import type { ExecutionResult, SelectionSetNode } from 'graphql';
import type { Limits } from '../../config/limits.ts';
import type { Context } from '../../schema/common/builder.ts';
import type { Related } from '../../services/graph/related.ts';
import type { Caller } from '../auth/callers.ts';
import type { Hold } from '../limits/allowance.ts';
import { ReplyMeter } from '../limits/reply-meter.ts';
import type { PlainText } from './plain-events.ts';

/** What the server keeps for any open operation, beside its request and its reply. */
export const OPERATION_BYTES = 16 * 1024;
/** A request that takes less memory than this holds no word or text that is costly by its size. */
export const LARGE_REQUEST_BYTES = 128 * 1024;

export interface OperationContext extends Context {
  readonly operation: Operation;
}

/** A subscription's events, for when no plugin has to see each result. */
export interface EventSource {
  readonly events: AsyncIterator<unknown>;
  /** Equal for subscriptions that turn an event into the same result. */
  readonly kind: string;
  readonly plainText: PlainText | undefined;
  execute(event: unknown): ExecutionResult | Promise<ExecutionResult>;
}

/** One getter for all contexts. V8 would keep a literal's own getter in the old heap, and the object in a slow form. */
const RELATED = {
  configurable: true,
  enumerable: true,
  get(this: OperationContext): Related {
    return this.operation.related;
  },
};

/** One GraphQL request on either transport, from its arrival until its last result has left. */
export class Operation {
  readonly meter: ReplyMeter;
  /** Belongs to the document, so it is replaced when that is known. */
  selectionBytes!: Map<SelectionSetNode, number>;
  /** Set once a query or a mutation has begun. Its errors are then part of a result, and no refusal of the request. */
  execution: Promise<unknown> | undefined;
  source: EventSource | undefined;
  /** What the configuration's own resolvers get. */
  userContext: object | undefined;
  hasEnded = false;
  #related: Related | undefined;
  readonly #cleanups: (() => void)[] = [];

  constructor(
    limits: Limits,
    readonly caller: Caller,
    /** The memory of the request itself. The operation releases it. */
    readonly request: Hold,
  ) {
    this.meter = new ReplyMeter(limits, caller.allowance);
  }

  get related(): Related {
    this.#related ??= this.caller.services.graph.related(this.caller.viewer, this.meter);
    return this.#related;
  }

  /** A new object each time, because Yoga and its plugins add to it. */
  createContext(): OperationContext {
    const { services, viewer } = this.caller;
    return Object.defineProperty({ services, viewer, operation: this }, 'related', RELATED) as never;
  }

  /** Runs at once if the operation has ended already. */
  onEnd(cleanup: () => void): void {
    if (this.hasEnded) cleanup();
    else this.#cleanups.push(cleanup);
  }

  /** A mutation goes on when its client has left, and holds its memory until it is done. */
  end(): void {
    const finish = () => {
      if (this.hasEnded) return;
      this.hasEnded = true;
      for (const cleanup of this.#cleanups) cleanup();
      this.meter.close();
      this.request.release();
    };
    if (this.execution) this.execution.then(finish, finish);
    else finish();
  }
}
