import { JSONRPCClient, JSONRPCServer, JSONRPCServerAndClient } from 'json-rpc-2.0';
import { z } from 'zod';
import { messageOf, RunFailure } from '../../../domain/errors.ts';
import { isJsonObject } from '../../../domain/json.ts';
import type { Log } from '../../../domain/log.ts';
import { unlessAborted } from '../waiting.ts';
import type { Program } from './program.ts';

/** A strict parser, such as Codex's, drops a message that holds half of a surrogate pair, and never answers. */
const wellFormed = (_key: string, value: unknown) => (typeof value === 'string' ? value.toWellFormed() : value);

/** JSON-RPC with a program, one message to a line. All that it sends is checked before it is used. */
export class JsonRpc {
  private readonly peer: JSONRPCServerAndClient;

  constructor(
    private readonly program: Program,
    [command, ...args]: readonly [string, ...string[]],
    private readonly log: Log,
  ) {
    const child = program.start(command, args);
    const quiet = { errorListener: () => this.noteIgnored() };
    const client = new JSONRPCClient((message) => void child.stdin.write(`${JSON.stringify(message, wellFormed)}\n`));
    this.peer = new JSONRPCServerAndClient(new JSONRPCServer(quiet), client, quiet);
    program.lines(child.stdout).on('data', (line: string) => this.receive(line).catch(() => this.noteIgnored()));
  }

  /** Handles a notification, or answers a request. A request of another shape gets an error. */
  on<Params>(method: string, shape: z.ZodType<Params>, handle: (params: Params) => unknown): void {
    this.peer.addMethod(method, (params) => handle(shape.parse(params)));
  }

  /** Rejects with a JSONRPCErrorException when the program answers with an error. */
  async request<Result>(method: string, params: object, shape: z.ZodType<Result>): Promise<Result> {
    const answer = Promise.resolve(this.peer.request(method, params));
    const result = shape.safeParse(await unlessAborted(answer, this.program.broken));
    if (result.success) return result.data;
    throw new RunFailure('AGENT', `The agent's answer to ${method} is malformed: ${z.prettifyError(result.error)}`);
  }

  notify(method: string, params?: object): void {
    this.peer.notify(method, params);
  }

  private async receive(line: string): Promise<void> {
    const message: unknown = JSON.parse(line);
    if (!isJsonObject(message)) return this.noteIgnored();
    // Codex leaves the version out.
    await this.peer.receiveAndSend({ ...message, jsonrpc: '2.0' });
  }

  /** Programs print banners, and newer ones send messages that are not known here. Neither harms the turn. */
  private noteIgnored(): void {
    this.log.debug({}, 'Ignored a line from an agent program');
  }
}

/** An error's message with the details that a JSON-RPC error carries beside it. */
export function describeRpcError(error: unknown): string {
  const data = error instanceof Error && 'data' in error ? error.data : undefined;
  const details = isJsonObject(data) ? (data.details ?? data.message) : data;
  return typeof details === 'string' ? `${messageOf(error)}: ${details}` : messageOf(error);
}
