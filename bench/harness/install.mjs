import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { filesUnder } from './usage.mjs';

/** Copies a driver's folder to a cache outside the repository, installs it once, returns the copy. */
export function installPeer(driverUrl) {
  const source = path.dirname(fileURLToPath(driverUrl));
  const hash = createHash('sha256')
    .update(fs.readFileSync(path.join(source, 'package.json')))
    .digest('hex');
  const cache = process.env.PEER_CACHE ?? path.join(os.tmpdir(), `peer-bench-${os.userInfo().uid}`);
  const app = path.join(cache, `${path.basename(source)}-${hash.slice(0, 12)}`);
  fs.mkdirSync(app, { recursive: true, mode: 0o700 });
  for (const file of filesUnder(source)) {
    // Written afresh so that the copy is writable even when the source is not.
    const target = path.join(app, path.relative(source, file));
    fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.writeFileSync(target, fs.readFileSync(file));
  }
  const stamp = path.join(app, '.installed');
  if (!fs.existsSync(stamp)) {
    execFileSync('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], {
      cwd: app,
      stdio: ['ignore', 2, 2],
    });
    fs.writeFileSync(stamp, '');
  }
  return app;
}

export function requireNode(major, minor) {
  const [a, b] = process.versions.node.split('.').map(Number);
  if (a < major || (a === major && b < minor)) throw new Error(`The peers need Node.js ${major}.${minor} or later.`);
}
