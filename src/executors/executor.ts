import type { CallerContext } from '../config/agents/hooks.ts';
import type { Agent } from '../config/agents/index.ts';
import type { Config } from '../config/schema.ts';
import type { AgentOptions, Delivery, PermissionMode, WhenBusy } from '../domain/agent.ts';
import type { Json, JsonObject } from '../domain/json.ts';
import type { Log } from '../domain/log.ts';
import type { ModelStart } from '../domain/model/context.ts';
import type { ApprovalRequest, HistoryMessage, HistoryPart, Output, ToolRequest, ToolStart } from '../domain/output.ts';
import type { AttachmentRef, NewFile } from '../domain/records/attachment.ts';
import type { Answer, ClientTool, ToolCall } from '../domain/records/tool-call.ts';
import type { ScheduleRequest } from '../domain/rules/schedules/lifecycle.ts';
import type { PlannedCall } from '../pricing/estimates.ts';
import type { OwnerMemory } from './tools/memory-tools.ts';

export interface StepRequest {
  /** Names the step within its parent. After a restart, a finished step of this key is not run again. */
  readonly key: string;
  readonly agent: string;
  readonly input: string;
  /** The state key that gets the result, in the commit that completes the step. */
  readonly saveAs?: string | undefined;
  /** Cancels the step. The parent's own signal always does. */
  readonly signal?: AbortSignal | undefined;
  /** The tool call that starts it. */
  readonly callId?: string | undefined;
  /** What awaits the step cannot be run again, so the run must stay on its worker until the step has ended. */
  readonly keepsWorker?: boolean | undefined;
}

/** `editedInput` is set when the person who allowed a call changed its input. */
export type Resolution = Answer & { readonly editedInput?: Json };

export interface TaskRequest {
  /** After a restart, a task of this key is not dispatched again. */
  readonly key: string;
  readonly name: string;
  readonly agent: string;
  readonly input?: string | undefined;
  readonly delivery?: Delivery | undefined;
  readonly whenBusy?: WhenBusy | undefined;
  readonly timeoutSeconds?: number | undefined;
}

/** One attempt at a run, as its executor sees it. A turn, a task and a step all look like this. */
export interface Execution<Definition extends Agent = Agent> {
  readonly runId: string;
  readonly caller: CallerContext;
  readonly agent: Definition;
  /** The agent's options with the session's overrides applied, and state values filled into the system prompt. */
  readonly options: AgentOptions & { readonly permissionMode: PermissionMode };
  /** The conversation before this turn: for a model, only as much as it may be sent. Empty for a task or a step. */
  readonly history: readonly HistoryMessage[];
  readonly modelStart: ModelStart;
  /** What is new: any task outcomes, then the user's prompt, which a wake-up lacks. */
  readonly input: readonly HistoryMessage[];
  /** The input's text, without its context and its files. */
  readonly prompt: string;
  /** An earlier attempt was parked or interrupted. */
  readonly isContinued: boolean;
  /** What earlier attempts wrote to the run's message. New output is added to it. */
  readonly progress: readonly HistoryPart[];
  /** The calls in that message, as they stood when this attempt began. */
  readonly toolCalls: readonly ToolCall[];
  /** The last `resume` output of an earlier attempt, or null. */
  readonly resumeHandle: Json;
  /** Null unless the agent has `memory` and the thread an owner. */
  readonly memory: OwnerMemory | null;
  /** Tools that the caller declared for this turn. */
  readonly clientTools: readonly ClientTool[];
  /** The state when the run began, or when a task was dispatched. */
  firstState(): JsonObject;
  /** Null for a task or a step, which has no memory between runs. */
  readonly session: {
    readonly id: string;
    readonly resumeHandle: Json;
    /** How many messages of the history the handle's memory holds. The agent has not seen the rest. */
    readonly rememberedMessages: number;
  } | null;
  readonly workspace: {
    /** The folder of the session that the run belongs to, if it has one. */
    readonly sessionDir: string | null;
    /** The name of that session's agent, which says how its folder is made. */
    readonly sessionAgent: string | null;
  };
  /** After it fires, the executor has 10 seconds to report its usage and settle. */
  readonly signal: AbortSignal;
  /** Fires when a steering prompt waits. An executor that can yield then emits `yielded` and ends. */
  readonly steering: AbortSignal;

  /** Queues an output for the next commit. Order is kept. */
  emit(output: Output): void;
  /** Resolves once all that was emitted is committed. Await it before a side effect. It rejects if the run must stop. */
  committed(): Promise<void>;
  /**
   * Asks the user, and resolves with an answer for each request. An expired request is a DENY. An allowed call is
   * committed as RUNNING by then, and a denied one as DENIED. `signal` withdraws the requests.
   *
   * A run that can be resumed is parked once it does nothing but wait. Then this rejects, like every other wait. When
   * the answers are in, the run is executed anew, and the same requests resolve at once.
   */
  ask(requests: readonly ApprovalRequest[], signal?: AbortSignal): Promise<Resolution[]>;
  /** Runs the agent's `beforeTool` hook. Gives null, or the message to deny the call with. */
  beforeTool(call: Pick<ToolRequest, 'name' | 'input'>): Promise<string | null>;
  /** Commits that these tools may be at work. A stopping server hands the run over instead, and this rejects. */
  startTools(requests: readonly ToolStart[]): Promise<ToolCall[]>;
  /** Resolves with a call that runs on the client, once it has ended. */
  clientResult(call: ToolCall): Promise<ToolCall>;
  /** False if the turn has yielded to a steering prompt, and is to end. It rejects when the run is handed over. */
  mayCallModel(): Promise<boolean>;
  /** The run is neither parked nor handed over until the returned function is called. */
  keepWorker(): () => void;
  /** A timer that also holds while the run is parked. Gives the function that clears it. */
  setAlarm(key: string, milliseconds: number, ring: () => void): () => void;
  /** The wait does not count toward the timeout of the run, nor of those that await it. */
  outsideTimeout<Value>(wait: Promise<Value>): Promise<Value>;
  /**
   * Rejects with a BUDGET_EXCEEDED failure when no further model call may be made. Given the call, it also reserves
   * what that may cost, and near a limit it first waits for the calls that are under way.
   */
  checkBudget(call?: PlannedCall): Promise<void>;
  /** A file's bytes. Null if it was erased. */
  readAttachment(id: string): Promise<Buffer | null>;
  /** Stores a file for a tool's result. Rejects with a Refusal if it is too large or not of its type. */
  storeAttachment(file: NewFile): Promise<AttachmentRef>;
  /** The state as it is now. */
  readState(): Promise<JsonObject>;
  writeState(change: { readonly set?: JsonObject; readonly remove?: readonly string[] }): Promise<void>;
  /** Resolves with the step's structured answer, else its text. Rejects with a RunFailure if it does not complete. */
  step(request: StepRequest): Promise<Json>;
  /** Resolves with the task's id, once it is dispatched. */
  dispatch(request: TaskRequest): Promise<string>;
  /** Resolves with the schedule's id. After a restart, the same key gives the same schedule. */
  schedule(request: ScheduleRequest, key: string): Promise<string>;
  /** Makes a decision once. After a restart, the same key gives the stored value. Null is not stored. */
  memo<Value extends Json>(key: string, decide: () => Value | Promise<Value>): Promise<Value>;
}

export interface Executor<Definition extends Agent = Agent> {
  /** Resolves when the run is complete, and rejects when it fails. Throw a RunFailure to choose the code. */
  execute(execution: Execution<Definition>): Promise<void>;
  /** Frees whatever is kept for a session that was closed. */
  release?(sessionId: string): Promise<void>;
  /** Frees everything, as the host stops. */
  stop?(): Promise<void>;
}

export interface ExecutorContext {
  readonly config: Config;
  readonly log: Log;
}
