import { z } from 'zod';
import type { PermissionMode } from '../../../domain/agent.ts';
import type { Usage } from '../../../domain/cost.ts';
import { messageOf, RunFailure } from '../../../domain/errors.ts';
import { type Conversation, type Launch, MemoryLost, splitModelId } from '../driver.ts';
import { commandOf } from '../process/command.ts';
import { JsonRpc } from '../process/json-rpc.ts';
import { usageSince } from '../running-total.ts';
import type { AgentCall } from '../tool-calls.ts';
import type { Turn } from '../turn.ts';
import { defer } from '../waiting.ts';
import { callOf, failureOf, outcomeOf } from './items.ts';
import * as protocol from './protocol.ts';
import { answerRequests } from './requests.ts';

const SANDBOXES: Record<PermissionMode, string> = {
  'reject-all': 'read-only',
  prompt: 'workspace-write',
  'accept-edits': 'workspace-write',
  'bypass-permissions': 'danger-full-access',
};

/** What is known of the prompt that Codex is working on. */
class Exchange {
  readonly started = defer<string>();
  readonly ended = defer();
  readonly calls = new Map<string, AgentCall>();
  readonly streamedItems = new Set<string>();
  hasStarted = false;
  /** Whether the model call whose usage comes next has asked for a tool. */
  calledTool = false;

  constructor(readonly turn: Turn) {}
}

class Codex implements Conversation {
  private threadId = '';
  private model = '';
  /** By thread, as each sub-agent has its own. */
  private readonly totals = new Map<string, Usage>();
  private current: Exchange | undefined;

  constructor(
    private readonly launch: Launch<'codex'>,
    private readonly rpc: JsonRpc,
  ) {
    this.listen();
    answerRequests(rpc, {
      tools: () => this.current?.turn.tools,
      callOfItem: (id) => this.current?.calls.get(id),
      steer: async (text) => this.send('turn/steer', text, { expectedTurnId: await this.current?.started.promise }),
    });
  }

  async open(): Promise<void> {
    const { options, folder, handle } = this.launch;
    await this.rpc.request('initialize', { clientInfo: { name: 'threadhost', version: '1' } }, z.unknown());
    this.rpc.notify('initialized');
    const settings = {
      cwd: folder,
      model: options.model && splitModelId(options.model).model,
      developerInstructions: options.systemPrompt,
      // Codex asks in every mode, so that a turn which has reached a limit runs no further command.
      approvalPolicy: 'untrusted',
      approvalsReviewer: 'user',
      sandbox: SANDBOXES[options.permissionMode],
      config: { 'features.default_mode_request_user_input': true, 'features.goals': false },
    };
    const [method, resumed] = handle === null ? ['thread/start'] : ['thread/resume', { threadId: handle }];
    const opened = await this.rpc.request(method, { ...settings, ...resumed }, protocol.openedThread).catch((error) => {
      throw /no rollout found|not found/.test(messageOf(error)) && resumed ? new MemoryLost() : error;
    });
    [this.threadId, this.model] = [opened.thread.id, opened.model];
  }

  async prompt(text: string, turn: Turn): Promise<void> {
    const exchange = new Exchange(turn);
    this.current = exchange;
    turn.beginModelCall(this.modelId);
    await this.send('turn/start', text, { effort: this.launch.options.reasoning });
    return exchange.ended.promise;
  }

  async interrupt(): Promise<unknown> {
    const turnId = await this.current?.started.promise;
    return this.rpc.request('turn/interrupt', { threadId: this.threadId, turnId }, z.unknown());
  }

  private get modelId(): string {
    return `${splitModelId(this.launch.options.model ?? 'openai/').provider}/${this.model}`;
  }

  private send(method: string, text: string, more: object): Promise<unknown> {
    return this.rpc.request(method, { threadId: this.threadId, input: [{ type: 'text', text }], ...more }, z.unknown());
  }

  /** For what only the main thread has a say in. */
  private onMain<Params extends { threadId: string }>(
    method: string,
    shape: z.ZodType<Params>,
    handle: (exchange: Exchange, params: Params) => void,
  ): void {
    this.rpc.on(method, shape, (params) => {
      if (this.current && params.threadId === this.threadId) handle(this.current, params);
    });
  }

  private listen(): void {
    this.onMain('turn/started', protocol.turnEvent, (exchange, { turn }) => {
      exchange.hasStarted = true;
      exchange.started.resolve(turn.id);
    });
    this.onMain('turn/completed', protocol.turnEvent, ({ ended, turn }, { turn: { status, error } }) => {
      if (status === 'completed' || turn.halted.aborted) ended.resolve();
      else ended.reject(error ? failureOf(error) : new RunFailure('AGENT', `Codex ended the turn as ${status}.`));
    });
    this.onMain('item/agentMessage/delta', protocol.delta, ({ turn, streamedItems }, { itemId, delta }) => {
      streamedItems.add(itemId);
      turn.say('text', delta);
    });
    for (const method of ['item/reasoning/summaryTextDelta', 'item/reasoning/textDelta']) {
      this.onMain(method, protocol.delta, ({ turn }, { delta }) => turn.say('reasoning', delta));
    }
    this.onMain('model/rerouted', protocol.rerouted, (_, { toModel }) => {
      this.model = toModel;
    });
    this.rpc.on('item/started', protocol.itemEvent, ({ threadId, item }) => this.takeItem(threadId, item, false));
    this.rpc.on('item/completed', protocol.itemEvent, ({ threadId, item }) => this.takeItem(threadId, item, true));
    this.rpc.on('thread/tokenUsage/updated', protocol.tokenUsage, ({ threadId, tokenUsage }) =>
      this.takeTotal(threadId, tokenUsage.total),
    );
  }

  private takeItem(threadId: string, item: protocol.Item, isComplete: boolean): void {
    if (!this.current) return;
    const { turn, calls, streamedItems } = this.current;
    const call = callOf(item);
    if (call) {
      if (!isComplete || !calls.has(item.id)) {
        turn.tools.begin(call);
        this.current.calledTool ||= threadId === this.threadId;
      }
      calls.set(item.id, call);
      if (isComplete) turn.tools.end(item.id, outcomeOf(item), call.output);
    } else if (isComplete && threadId === this.threadId) {
      if (item.type === 'userMessage') turn.remember(threadId);
      if (item.type === 'agentMessage' && !streamedItems.has(item.id)) turn.say('text', item.text);
    }
  }

  private takeTotal(threadId: string, total: Usage): void {
    const exchange = this.current;
    // What a sub-agent uses between two runs is charged to the next.
    if (exchange?.turn.isOver) return;
    const usage = usageSince(this.totals.get(threadId), total);
    this.totals.set(threadId, total);
    // A resumed thread says what its earlier turns used before a new one starts.
    if (!exchange?.hasStarted || usage === null) return;
    exchange.turn.reportUsage(this.modelId, usage);
    if (threadId === this.threadId && !exchange.calledTool) return;
    if (!exchange.turn.halted.aborted) exchange.turn.beginModelCall();
    if (threadId !== this.threadId) return void exchange.turn.checkBudget();
    exchange.calledTool = false;
    void exchange.turn.mayCallModelAgain();
  }
}

export async function openCodex(launch: Launch<'codex'>): Promise<Conversation> {
  const rpc = new JsonRpc(launch.program, [...(await commandOf(launch.agent)), 'app-server'], launch.log);
  const conversation = new Codex(launch, rpc);
  await conversation.open();
  return conversation;
}
