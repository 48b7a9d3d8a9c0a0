/** What the API tells callers of an executor. */
export interface ExecutorCapabilities {
  readonly resume: boolean;
  readonly approvals: boolean;
  /** Whether its token counts are exact. */
  readonly cost: boolean;
  readonly systemPrompt: boolean;
}

/** What an executor can do. Rules, the worker and services ask this, and never what the executor is called. */
export interface ExecutorTraits {
  readonly description: string;
  readonly capabilities: ExecutorCapabilities;
  /** It is a coding agent: a program with a working directory and a memory of its own. */
  readonly isProgram: boolean;
  /** It or its steps may use the session's folder, so it runs on the worker that has that folder. */
  readonly pinsToWorker: boolean;
  /** It begins with a model call, which the claim can note without a commit of its own. */
  readonly callsModelFirst: boolean;
  /** It reports tokens and no amount, so a budget needs a price for its model. */
  readonly needsPrice: boolean;
  /** It can end a turn early for a steering prompt. */
  readonly yields: boolean;
  /** Its errors are the application's own wording, so an end user may read them. */
  readonly failsInOwnWords: boolean;
  /** What a turn needs of the earlier conversation. A `window` leaves out what was summarised or dropped. */
  readonly history: 'none' | 'window' | 'all';
  /**
   * How a run goes on without the worker that began it:
   * - `transcript`: from its stored replies and tool results.
   * - `replay`: from its start, where finished steps and answered questions return at once.
   * - `replay-if-idempotent`: the same, if its agent says that this is safe.
   * - `own-session`: the program reopens its own session.
   * - `never`: it cannot.
   */
  readonly resumes: 'transcript' | 'replay' | 'replay-if-idempotent' | 'own-session' | 'never';
}

const EVERYTHING: ExecutorCapabilities = { resume: true, approvals: true, cost: true, systemPrompt: true };

const NONE = {
  description: 'Executed elsewhere.',
  capabilities: { resume: false, approvals: false, cost: false, systemPrompt: false },
  isProgram: false,
  pinsToWorker: false,
  callsModelFirst: false,
  needsPrice: false,
  yields: false,
  failsInOwnWords: false,
  history: 'all',
  resumes: 'never',
} as const satisfies ExecutorTraits;

const PROGRAM = {
  ...NONE,
  capabilities: EVERYTHING,
  isProgram: true,
  pinsToWorker: true,
  resumes: 'own-session',
} as const;

const TRAITS = {
  model: {
    ...NONE,
    description: 'A model behind an HTTP API.',
    capabilities: EVERYTHING,
    callsModelFirst: true,
    needsPrice: true,
    yields: true,
    history: 'window',
    resumes: 'transcript',
  },
  code: {
    ...NONE,
    description: "A function in the host's own code. It has no model, so it has no cost of its own.",
    capabilities: { ...NONE.capabilities, resume: true },
    pinsToWorker: true,
    failsInOwnWords: true,
    resumes: 'replay-if-idempotent',
  },
  pipeline: {
    ...NONE,
    description: 'A composition of other agents.',
    capabilities: { ...EVERYTHING, systemPrompt: false },
    pinsToWorker: true,
    history: 'none',
    resumes: 'replay',
  },
  'claude-code': { ...PROGRAM, description: 'Claude Code, through its Agent SDK.', yields: true },
  codex: { ...PROGRAM, description: 'Codex, through its app server.', needsPrice: true, yields: true },
  opencode: { ...PROGRAM, description: 'OpenCode, through its server.', yields: true },
  acp: {
    ...PROGRAM,
    description: 'Any program that speaks the Agent Client Protocol.',
    // Only some agents take a system prompt, and the protocol leaves open which model calls its token counts cover.
    capabilities: { ...EVERYTHING, cost: false, systemPrompt: false },
  },
} as const satisfies Record<string, ExecutorTraits>;

export type ExecutorType = keyof typeof TRAITS;
export const EXECUTOR_TYPES = Object.keys(TRAITS) as readonly ExecutorType[];

/** An external run has no executor, and a stored run may name one that this release lacks. Neither can do anything. */
export const traitsOf = (type: string | null): ExecutorTraits =>
  type !== null && Object.hasOwn(TRAITS, type) ? TRAITS[type as ExecutorType] : NONE;
