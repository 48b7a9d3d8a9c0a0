import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceMessage, type EventSourceParser } from 'eventsource-parser';
import type { Dispatcher } from 'undici';
import { isJsonObject, type JsonObject } from '../../../../domain/json.ts';
import {
  interruption,
  ModelFailure,
  parseBody,
  providerFailure,
  type ResponseHeaders,
  transportFailure,
} from '../../failures.ts';

const MAX_ERROR_BODY_LENGTH = 64 * 1024;

/** Reads the frames of one provider's format into a reply. */
export interface FrameReader {
  /** Nothing more is to come. */
  readonly isDone: boolean;
  /** A broken connection now would cost nothing but the usage figures. */
  readonly isAnswered: boolean;
  read(frame: JsonObject): void;
  /** `isMarked` says that the stream ended with `[DONE]`. It throws if the reply is not whole. */
  end(isMarked: boolean): void;
}

interface Exchange {
  readonly reader: FrameReader;
  readonly signal: AbortSignal;
  readonly maxFrameLength: number;
  resolve(): void;
  reject(error: unknown): void;
}

/** Takes one response straight from undici's socket to the reader, with no stream or promise for each chunk. */
export class ResponseHandler implements Dispatcher.DispatchHandler {
  readonly #decoder = new StringDecoder('utf8');
  readonly #parser: EventSourceParser;
  #controller: Dispatcher.DispatchController | undefined;
  #status = 0;
  #headers: ResponseHeaders = {};
  /** Kept until the first event, to quote if the response turns out to be no event stream. */
  #body: string | null = '';
  #isMarkedDone = false;
  #isSettled = false;

  constructor(private readonly exchange: Exchange) {
    this.#parser = createParser({
      maxBufferSize: exchange.maxFrameLength,
      onEvent: (event) => {
        this.#body = null;
        this.#read(event);
      },
      onError({ type }) {
        if (type !== 'max-buffer-size-exceeded') return;
        throw new ModelFailure('PROVIDER', 'A frame of the stream is longer than limits.answerBytes.');
      },
    });
    exchange.signal.addEventListener('abort', this.#onAbort);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#isSettled) this.#hangUp();
  }

  onResponseStart(_controller: Dispatcher.DispatchController, status: number, headers: ResponseHeaders): void {
    this.#status = status;
    this.#headers = headers;
  }

  onResponseData(_controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (this.#isSettled) return;
    const text = this.#decoder.write(chunk);
    if (this.#body !== null && this.#body.length < MAX_ERROR_BODY_LENGTH) this.#body += text;
    else if (this.#status >= 300) this.#fail(this.#refusal());
    if (this.#status < 300) this.#feed(text);
  }

  onResponseEnd(): void {
    // The last frame may lack its blank line.
    if (!this.#isSettled && this.#status < 300) this.#feed(`${this.#decoder.end()}\n\n`);
    if (this.#isSettled) return;
    const isStream = this.#body === null || String(this.#headers['content-type']).includes('event-stream');
    if (isStream && this.#status < 300) this.#finish();
    else this.#fail(this.#refusal());
  }

  onResponseError(_controller: Dispatcher.DispatchController, error: Error): void {
    if (this.#isSettled) return;
    if (this.exchange.reader.isAnswered) this.#finish();
    else this.#fail(this.#status >= 300 ? this.#refusal() : transportFailure(error, this.#status >= 200));
  }

  readonly #onAbort = (): void => this.#fail(this.exchange.signal.reason);

  #refusal(): ModelFailure {
    const body = parseBody(this.#body ?? '');
    if (this.#status >= 300) return providerFailure(body, this.#status, this.#headers);
    const { code, message, retry } = providerFailure(body);
    return new ModelFailure(code, `Expected an event stream, but got: ${message}`, retry);
  }

  #read({ event, data }: EventSourceMessage): void {
    const { reader } = this.exchange;
    if (this.#isMarkedDone || reader.isDone) return;
    if (event === 'error') throw providerFailure(parseBody(data), undefined, this.#headers);
    const text = data.trim();
    this.#isMarkedDone = text === '[DONE]';
    // Anything but an object is a keep-alive. A broken object may have held text, so it cannot be passed over.
    if (!text.startsWith('{')) return;
    const frame = parseBody(text);
    if (!isJsonObject(frame)) throw interruption('The stream held a frame that is not whole JSON.');
    const isError = frame.error || frame.object === 'error' || frame.type === 'error';
    if (isError) throw providerFailure(frame, undefined, this.#headers);
    if (event) frame.type ??= event;
    reader.read(frame);
  }

  #feed(text: string): void {
    try {
      this.#parser.feed(text);
      if (this.#isMarkedDone || this.exchange.reader.isDone) this.#finish();
    } catch (error) {
      this.#fail(error);
    }
  }

  #finish(): void {
    try {
      this.exchange.reader.end(this.#isMarkedDone);
      this.exchange.resolve();
      this.#settle();
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    this.#settle();
    this.exchange.reject(error);
    this.#hangUp();
  }

  #settle(): void {
    this.#isSettled = true;
    this.exchange.signal.removeEventListener('abort', this.#onAbort);
  }

  #hangUp(): void {
    this.#controller?.abort(new Error('The reply is no longer wanted.'));
  }
}
