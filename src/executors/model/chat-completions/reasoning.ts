import { isJsonObject, type JsonObject } from '../../../domain/json.ts';
import { textIn } from './fields.ts';

/** The field that arrives in pieces, for each type of OpenRouter's `reasoning_details` that has one. */
const STREAMED_FIELDS = new Map<unknown, string>([
  ['reasoning.text', 'text'],
  ['reasoning.summary', 'summary'],
]);

/** The reasoning that led to a reply's tool calls. Servers want it back with them, in the field that it came in. */
export class Reasoning {
  #content = '';
  readonly #details: JsonObject[] = [];

  read({ reasoning_content, reasoning_details }: JsonObject): void {
    this.#content += textIn(reasoning_content);
    if (Array.isArray(reasoning_details)) for (const piece of reasoning_details.filter(isJsonObject)) this.#add(piece);
  }

  get replay(): JsonObject {
    return {
      ...(this.#content && { reasoning: this.#content }),
      ...(this.#details.length > 0 && { reasoningDetails: this.#details }),
    };
  }

  /** A signature comes last and covers the whole text, so the pieces of a block have to be joined. */
  #add(piece: JsonObject): void {
    const last = this.#details.at(-1);
    const field = STREAMED_FIELDS.get(piece.type);
    if (!last || !field || last.type !== piece.type || last.index !== piece.index || last.signature) {
      this.#details.push(piece);
      return;
    }
    last[field] = textIn(last[field]) + textIn(piece[field]);
    if (piece.signature) last.signature = piece.signature;
  }
}
