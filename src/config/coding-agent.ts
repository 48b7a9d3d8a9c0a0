import { z } from 'zod';
import { agentOption, anyAgent } from './agent-options.ts';

const codingAgent = { ...anyAgent, model: agentOption.model.optional(), permissionMode: agentOption.permissionMode };

export const claudeCodeAgent = z.strictObject({ executor: z.literal('claude-code'), ...codingAgent });
export const codexAgent = z.strictObject({ executor: z.literal('codex'), ...codingAgent });
export const opencodeAgent = z.strictObject({ executor: z.literal('opencode'), ...codingAgent });
export const acpAgent = z.strictObject({ executor: z.literal('acp'), ...codingAgent });

/** The configuration's `coding` section. */
export const coding = z.strictObject({ workspaceRoot: z.string().optional() });
