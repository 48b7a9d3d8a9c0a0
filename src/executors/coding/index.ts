import pLimit from 'p-limit';
import type { Executor, ExecutorContext } from '../executor.ts';
import type { CodingAgent } from './driver.ts';
import { prepareFolder } from './folder/prepare.ts';
import { AgentPool } from './pool.ts';
import { runTurn } from './run-turn.ts';

/** Serves Claude Code, Codex, OpenCode and ACP agents, which share one limit on live programs. */
export function createCodingExecutor(context: ExecutorContext): Executor<CodingAgent> {
  const pool = new AgentPool(context);
  // git cannot add two worktrees to a repository at once.
  const oneAtATime = pLimit(1);
  return {
    async execute(execution) {
      const prepare = () => prepareFolder(context.config, execution);
      const folder = await (execution.agent.worktree ? oneAtATime(prepare) : prepare());
      await pool.lend(execution, folder, (agent) => runTurn(context.config, execution, agent));
    },
    release: (sessionId) => pool.release(sessionId),
    stop: () => pool.stop(),
  };
}
