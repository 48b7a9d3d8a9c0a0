import { type Flags, loadConfig, unknownVariables } from '../config/load/index.ts';
import { createLogger } from '../server/logger.ts';
import { banner } from './banner.ts';
import { loadGraphqlForProduction, stopRequested, surviveUncaughtErrors, tuneV8 } from './process.ts';

export async function serve(flags: Flags): Promise<void> {
  tuneV8();
  await loadGraphqlForProduction();
  const loaded = await loadConfig(flags);
  const log = createLogger(loaded.config.logLevel);
  for (const warning of unknownVariables(process.env)) log.warn({}, warning);
  surviveUncaughtErrors(log);

  const { openHost } = await import('../host.ts');
  const host = await openHost(loaded.config, { log });
  try {
    const stopped = stopRequested();
    const { url } = await host.listen();
    process.stdout.write(banner(loaded, url, host.token, process.stdout.isTTY));
    log.info({ signal: await stopped }, 'stopping; signal again to skip the wait for runs');
  } finally {
    await host.close();
  }
}
