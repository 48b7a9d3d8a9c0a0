import fs from 'node:fs';
import path from 'node:path';
import { repeat, spread, timed } from '../harness/sampling.mjs';

/** The floor under every commit: appending one page and syncing it. */
export async function measureDisk(bench) {
  const file = fs.openSync(path.join(bench.newPlace().dir, 'pages'), 'w');
  bench.defer(() => fs.closeSync(file));
  const page = Buffer.alloc(4096, 1);
  const sync = () => {
    fs.writeSync(file, page);
    fs.fsyncSync(file);
  };
  return { syncMs: spread(await repeat({ count: 500 }, () => timed(sync))) };
}
