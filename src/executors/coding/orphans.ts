import { hostname } from 'node:os';
import type { ExecutorContext } from '../executor.ts';
import { type Registration, readRegister, unregister } from './process/register.ts';
import { bootId, identify, isSameProcess } from './process/table.ts';
import { endTree } from './process/tree.ts';

async function endIfOrphaned({ config, log }: ExecutorContext, { boot, server, tree }: Registration): Promise<void> {
  if (boot === (await bootId())) {
    const holderOfPid = await identify(server.pid);
    if (holderOfPid && isSameProcess(holderOfPid, server)) return;
    log.info({ serverPid: server.pid }, 'Ending an agent program that an earlier server left');
    await endTree(tree, config.coding.killGraceSeconds * 1000);
  }
  await unregister(config, tree.mark);
}

/** Ends the agent programs of servers that crashed. Those of a live server, or of another machine, are left alone. */
export async function endOrphans(context: ExecutorContext): Promise<void> {
  const registered = (await readRegister(context.config)).filter(({ host }) => host === hostname());
  await Promise.all(registered.map((registration) => endIfOrphaned(context, registration)));
}
