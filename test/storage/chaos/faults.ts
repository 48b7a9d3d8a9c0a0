import { setTimeout as sleep } from 'node:timers/promises';
import type { Clients } from './clients.ts';
import type { Dice } from './dice.ts';
import type { Fleet, Member } from './fleet.ts';

/** Long enough for the heartbeat to lapse and the worker's runs to be judged. */
const FREEZE_MS = 16_000;

/** Each fault resolves once the next may strike. A freeze goes on beside the faults that follow it. */
export function faultsFor({ apis, workers, postgres, relay }: Fleet, clients: Clients, dice: Dice) {
  let frozen: Member | undefined;
  let thawed = Promise.resolve();
  const awakeWorker = () => dice.pick(workers.filter((worker) => worker !== frozen));

  async function freeze() {
    await thawed;
    const worker = dice.pick(workers);
    frozen = worker;
    worker.signal('SIGSTOP');
    thawed = sleep(FREEZE_MS).then(() => {
      worker.signal('SIGCONT');
      frozen = undefined;
    });
  }

  const onEither = {
    'kill -9 a worker': () => awakeWorker().restart(),
    'SIGTERM a worker': () => awakeWorker().restart('SIGTERM'),
    "cut subscribers' sockets": async () => clients.cutSockets(),
  };
  const faults: Record<string, () => Promise<unknown>> =
    postgres && relay
      ? {
          ...onEither,
          'kill -9 an API process': () => dice.pick(apis).restart(),
          'freeze a worker past its heartbeat': freeze,
          'cut database connections': async () => relay.cut(),
          'cut a connection at COMMIT': () => relay.breakNextCommit(dice.pick(['lost', 'unanswered', 'late'])),
          'crash PostgreSQL': () => postgres.crash().then(postgres.start),
        }
      : onEither;
  return { faults, over: () => thawed };
}
