import { mkdir, readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Config } from '../../../config/schema.ts';
import { messageOf, RunFailure } from '../../../domain/errors.ts';
import type { Execution } from '../../executor.ts';
import type { CodingAgent } from '../driver.ts';
import { inheritedEnvironment } from '../environment.ts';
import { folderName, objectionTo } from '../workspace.ts';
import { git } from './git.ts';

/** Any agent's counts, because a hand-over or a task takes another agent there. */
const isConfiguredRepository = (config: Config, folder: string): boolean =>
  [...config.agents.values()].some(
    (agent) => 'repository' in agent && agent.repository !== undefined && resolve(agent.repository) === folder,
  );

async function addWorktree(config: Config, source: string, folder: string, branch: string): Promise<void> {
  const run = (...args: string[]) => git(source, inheritedEnvironment(config), args);
  try {
    // The branch is there already if someone removed the folder, and it may hold the session's commits.
    const target = (await run('branch', '--list', branch))
      ? ['--force', folder, branch]
      : ['-b', branch, folder, 'HEAD'];
    await run('worktree', 'add', ...target);
  } catch (error) {
    throw new RunFailure('AGENT', `Could not make a git worktree of ${source}: ${messageOf(error)}`);
  }
}

/** The run's folder, made if need be. A link may have appeared since the spawn, so its place is checked again. */
export async function prepareFolder(config: Config, execution: Execution<CodingAgent>): Promise<string> {
  const { agent, session, runId, workspace } = execution;
  const repository = agent.repository === undefined ? null : resolve(agent.repository);
  const name = folderName(session?.id ?? runId);
  const own = join(workspace.root, name);
  const folder = agent.worktree
    ? (session && workspace.sessionDir) || own
    : (workspace.sessionDir ?? repository ?? own);

  if (isConfiguredRepository(config, folder)) {
    if ((await stat(folder).catch(() => null))?.isDirectory()) return folder;
    throw new RunFailure('AGENT', `The repository ${folder} is not a folder.`);
  }
  const objection = await objectionTo(folder, workspace.root);
  if (objection !== null) throw new RunFailure('AGENT', `The working directory ${folder} ${objection}.`);
  await mkdir(folder, { recursive: true });

  const source = repository ?? (session ? null : workspace.sessionDir);
  if (agent.worktree && source !== null && (await readdir(folder)).length === 0) {
    await addWorktree(config, source, folder, `threadhost/${name}`);
  }
  return folder;
}
