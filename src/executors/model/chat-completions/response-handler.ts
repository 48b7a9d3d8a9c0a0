import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceParser } from 'eventsource-parser';
import type { Dispatcher } from 'undici';
import { ModelFailure, parseBody, providerFailure, transportFailure } from '../failures.ts';
import type { ModelReply } from '../model-client.ts';
import type { ReplyReader } from './reply-reader.ts';

const MAX_ERROR_BODY_LENGTH = 64 * 1024;

type Headers = Record<string, string | string[] | undefined>;

interface Exchange {
  readonly reader: ReplyReader;
  readonly signal: AbortSignal;
  readonly maxFrameLength: number;
  resolve(reply: ModelReply): void;
  reject(error: unknown): void;
}

/** Takes one response straight from undici's socket to the reader, with no stream or promise for each chunk. */
export class ResponseHandler implements Dispatcher.DispatchHandler {
  readonly #decoder = new StringDecoder('utf8');
  readonly #parser: EventSourceParser;
  #controller: Dispatcher.DispatchController | undefined;
  #status = 0;
  #headers: Headers = {};
  /** Kept until the first event, to quote if the response turns out to be no event stream. */
  #body: string | null = '';
  #isSettled = false;

  constructor(private readonly exchange: Exchange) {
    this.#parser = createParser({
      maxBufferSize: exchange.maxFrameLength,
      onEvent: (event) => {
        this.#body = null;
        exchange.reader.read(event);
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

  onResponseStart(_controller: Dispatcher.DispatchController, status: number, headers: Headers): void {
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
    if (this.#status >= 300) return providerFailure(body, this.#status, this.#headers['retry-after']);
    const { code, message, isTransient } = providerFailure(body);
    return new ModelFailure(code, `Expected an event stream, but got: ${message}`, isTransient);
  }

  #feed(text: string): void {
    try {
      this.#parser.feed(text);
      if (this.exchange.reader.isDone) this.#finish();
    } catch (error) {
      this.#fail(error);
    }
  }

  #finish(): void {
    try {
      this.exchange.resolve(this.exchange.reader.reply());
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
