import type { ExecutionResult } from 'graphql';
import { weightOf } from '../../domain/json.ts';
import type { Log } from '../../domain/log.ts';
import { maskError } from '../errors.ts';
import type { EventSource, Operation } from './operation.ts';
import { LARGE_REPLY_BYTES, resultBytes, resultText } from './result-text.ts';

type Text = string | Promise<string>;

/** Handing one result to one subscriber. */
const DELIVERY_MS = 0.005;
const SENT_BYTES_PER_MS = 500_000;

/**
 * Lets subscribers of one kind share the work of executing an event. A result is kept for one turn of the event loop:
 * live subscribers all wake within it, and one that comes later must see the present in the event's object fields.
 */
export class SharedResults {
  #byEvent: Map<unknown, Map<string, Text>> | undefined;

  get(event: unknown, kind: string, produce: (event: unknown) => Text): Text {
    if (!this.#byEvent) {
      this.#byEvent = new Map();
      setImmediate(() => {
        this.#byEvent = undefined;
      });
    }
    let byKind = this.#byEvent.get(event);
    if (!byKind) {
      byKind = new Map();
      this.#byEvent.set(event, byKind);
    }
    let text = byKind.get(kind);
    if (text === undefined) {
      text = produce(event);
      byKind.set(kind, text);
    }
    return text;
  }
}

/** One subscription's results as JSON text. An event is fetched only when the transport asks for it. */
export class ResultStream {
  #failure: unknown;

  constructor(
    private readonly operation: Operation,
    /** What came out of Yoga's pipeline. */
    private readonly results: AsyncIterator<ExecutionResult>,
    private readonly shared: SharedResults,
    private readonly log: Log,
  ) {
    // Plugins hear of the end this way.
    if (!operation.source) operation.onEnd(() => void Promise.resolve(results.return?.()).catch(() => {}));
  }

  /** Resolves with null at the end, and rejects with whatever ended the subscription badly. */
  async next(): Promise<string | null> {
    const { operation } = this;
    const { source, meter } = operation;
    const { pacer } = operation.caller.allowance;
    try {
      const step = operation.hasEnded ? undefined : await (source?.events ?? this.results).next();
      // The event may have been read for this subscriber alone.
      const turn = pacer && step && meter.take({ rows: 0, bytes: weightOf(step.value) });
      if (turn) await turn;
      if (step && !step.done && !operation.hasEnded) {
        const made = source
          ? this.shared.get(step.value, source.kind, this.#execute)
          : this.#toText(step.value as ExecutionResult);
        const text = typeof made === 'string' ? made : await made;
        meter.reset();
        pacer?.spend(DELIVERY_MS + text.length / SENT_BYTES_PER_MS);
        return text;
      }
      this.end();
    } catch (error) {
      this.end(error);
    }
    if (this.#failure) throw this.#failure;
    return null;
  }

  /** Takes effect at once, also on a `next` that is waiting for an event. */
  end(failure?: unknown): void {
    if (this.operation.hasEnded) return;
    this.#failure = failure;
    this.operation.end();
  }

  readonly #execute = (event: unknown): Text => {
    const source = this.operation.source as EventSource;
    const text = source.plainText?.(event);
    if (text !== undefined) {
      this.operation.meter.addFields(text.length);
      return text;
    }
    const result = source.execute(event);
    return result instanceof Promise
      ? result.then((settled) => this.#toText(this.#masked(settled)))
      : this.#toText(this.#masked(result));
  };

  #masked(result: ExecutionResult): ExecutionResult {
    return result.errors ? { ...result, errors: result.errors.map((error) => maskError(error, this.log)) } : result;
  }

  #toText(result: ExecutionResult): Text {
    const { meter } = this.operation;
    return meter.replyBytes > LARGE_REPLY_BYTES ? resultBytes(result, meter).then(String) : resultText(result);
  }
}
