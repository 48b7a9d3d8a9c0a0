import type { ExecutorCapabilities } from '../executor.ts';

export type CodingExecutorType = 'claude-code' | 'codex' | 'opencode' | 'acp';

const EVERYTHING: ExecutorCapabilities = { resume: true, approvals: true, cost: true, systemPrompt: true };

export const CODING_CAPABILITIES: Record<CodingExecutorType, ExecutorCapabilities> = {
  'claude-code': EVERYTHING,
  codex: EVERYTHING,
  opencode: EVERYTHING,
  // Only some agents take a system prompt, and the protocol leaves open which model calls its token counts cover.
  acp: { ...EVERYTHING, cost: false, systemPrompt: false },
};
