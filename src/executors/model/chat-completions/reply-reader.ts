import type { EventSourceMessage } from 'eventsource-parser';
import type { Usage } from '../../../domain/cost.ts';
import { isJsonObject, type Json, type JsonObject } from '../../../domain/json.ts';
import type { Usd } from '../../../domain/money.ts';
import { interruption, parseBody, providerFailure } from '../failures.ts';
import type { ModelReply, OutputListener, RequestedCall } from '../model-client.ts';
import { objectIn, textIn } from './fields.ts';
import { Reasoning } from './reasoning.ts';
import { readCost, readUsage } from './usage.ts';

/** Servers have many words for a normal ending, so only the others are listed. */
function finishOf(reason: string): ModelReply['finish'] {
  if (reason === 'length' || reason === 'model_length') return 'length';
  if (reason === 'content_filter') return 'content-filter';
  return ['error', 'abort', 'insufficient_system_resource'].includes(reason) ? { gaveUp: reason } : 'stop';
}

interface CallDraft {
  readonly index: Json | undefined;
  id: string;
  name: string;
  input: string;
  extraContent: Json;
}

/** Folds the frames of a chat completion into one reply. */
export class ReplyReader {
  #isDone = false;
  #finish = '';
  #modelName = '';
  #usage: Usage | null = null;
  #reportedUsd: Usd | undefined;
  readonly #reasoning = new Reasoning();
  readonly #calls: CallDraft[] = [];

  constructor(private readonly onOutput: OutputListener) {}

  get isDone(): boolean {
    return this.#isDone;
  }

  /** Whether a broken connection now would cost nothing but the usage figures. */
  get isAnswered(): boolean {
    return this.#isDone || this.#finish !== '';
  }

  read({ event, data }: EventSourceMessage): void {
    if (this.#isDone) return;
    if (event === 'error') throw providerFailure(parseBody(data));
    const text = data.trim();
    if (text === '[DONE]') this.#isDone = true;
    // Anything but an object is a keep-alive. A broken object may have held text, so it cannot be passed over.
    if (!text.startsWith('{')) return;
    const frame = parseBody(text);
    if (!isJsonObject(frame)) throw interruption('The stream held a frame that is not whole JSON.');
    if (frame.error || frame.object === 'error') throw providerFailure(frame);

    this.#modelName = textIn(frame.model) || this.#modelName;
    if (isJsonObject(frame.usage)) {
      this.#usage = readUsage(frame.usage) ?? this.#usage;
      this.#reportedUsd = readCost(frame.usage) ?? this.#reportedUsd;
    }
    if (Array.isArray(frame.choices)) this.#readChoice(objectIn(frame.choices[0]));
  }

  reply(): ModelReply {
    if (!this.isAnswered) throw interruption();
    return {
      finish: finishOf(this.#finish),
      calls: this.#calls.filter((call) => call.name || call.input).map((call, index) => this.#finishCall(call, index)),
      usage: this.#usage,
      reportedUsd: this.#reportedUsd,
      modelName: this.#modelName,
    };
  }

  #readChoice(choice: JsonObject): void {
    const delta = objectIn(choice.delta);
    this.#reasoning.read(delta);
    this.#emit('reasoning', textIn(delta.reasoning_content) || textIn(delta.reasoning));
    if (Array.isArray(delta.content)) for (const part of delta.content) this.#emit('text', textIn(objectIn(part).text));
    else this.#emit('text', textIn(delta.content) || textIn(delta.refusal));
    if (Array.isArray(delta.tool_calls)) for (const call of delta.tool_calls) this.#readCall(objectIn(call));

    if (choice.error) throw providerFailure(choice);
    this.#finish = textIn(choice.finish_reason) || this.#finish;
  }

  #readCall(piece: JsonObject): void {
    const { name, arguments: input } = objectIn(piece.function);
    const id = textIn(piece.id);
    let call = this.#calls.findLast(({ index }) => piece.index == null || index === piece.index);
    // Some servers number every call 0, or not at all, and tell them apart by their ids.
    if (!call || (id && call.id && id !== call.id && textIn(name))) {
      call = { index: piece.index, id, name: '', input: '', extraContent: null };
      this.#calls.push(call);
    }
    const added = isJsonObject(input) ? JSON.stringify(input) : textIn(input);
    call.id ||= id;
    call.name ||= textIn(name);
    call.input += added;
    call.extraContent ??= piece.extra_content ?? null;
    this.#emit('tool-input', textIn(name) + added);
  }

  #finishCall({ id, name, input, extraContent }: CallDraft, index: number): RequestedCall {
    return {
      id,
      name,
      input,
      replay: { ...(index === 0 && this.#reasoning.replay), ...(extraContent && { extraContent }) },
    };
  }

  #emit(type: Parameters<OutputListener>[0], text: string): void {
    if (text) this.onOutput(type, text);
  }
}
