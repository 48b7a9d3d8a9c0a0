import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { launch } from './launch.mjs';
import { connect, launchThreadhost } from './threadhost.mjs';

export const launchScript = (url, readyPath) => launch({ args: [fileURLToPath(url)], readyPath });

/** Gives a workload a model and a folder of its own, and ends whatever it started. */
export async function withBench({ quick }, workload) {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), 'threadhost-bench-'));
  const model = await launchScript(new URL('./model.mjs', import.meta.url), '/v1/stats');
  const cleanups = [model.kill];
  const bench = {
    quick,
    modelUrl: `${model.url}/v1`,
    defer: (cleanup) => void cleanups.unshift(cleanup),
    newPlace: () => ({ modelUrl: bench.modelUrl, dir: fs.mkdtempSync(path.join(root, 'data-')) }),

    /** Starts a driver's server, on an empty folder unless a place is given. */
    async start(driver, place = bench.newPlace()) {
      const started = performance.now();
      const server = await driver.start(place);
      bench.defer(server.kill);
      return { ...server, place, startupMs: performance.now() - started };
    },

    async threadhost(options = {}) {
      const server = await bench.start({ start: (place) => launchThreadhost({ ...place, ...options }) });
      const api = options.role === 'worker' ? null : await connect(server);
      if (api) bench.defer(api.close);
      return { server, api };
    },
  };
  try {
    return await workload(bench);
  } finally {
    for (const cleanUp of cleanups) await cleanUp();
    fs.rmSync(root, { recursive: true, force: true });
  }
}
