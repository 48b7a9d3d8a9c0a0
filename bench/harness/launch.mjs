import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { json } from './http.mjs';

/** Nothing of the caller's environment reaches a server. */
export function minimalEnv(home, extra) {
  return {
    PATH: `${path.dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: home,
    NODE_ENV: 'production',
    DO_NOT_TRACK: '1',
    ...extra,
  };
}

async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Starts `node ...args` in its own process group with PORT set, or `$PORT` in `args`, and waits for `readyPath` to answer. */
export async function launch({ args, cwd, env, readyPath, stderr = 'inherit' }) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const home = fs.mkdtempSync(path.join(os.tmpdir(), 'peer-home-'));
  const child = spawn(
    process.execPath,
    args.map((arg) => arg.replace('$PORT', port)),
    {
      cwd,
      env: minimalEnv(home, { ...env, PORT: String(port) }),
      detached: true,
      stdio: ['ignore', 'ignore', stderr],
    },
  );
  await once(child, 'spawn');
  let running = true;
  const signal = (name) => {
    try {
      if (running) process.kill(-child.pid, name);
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  };
  const forceKill = () => signal('SIGKILL');
  process.on('exit', forceKill);
  const exited = once(child, 'exit').then(() => {
    running = false;
    process.off('exit', forceKill);
    fs.rmSync(home, { recursive: true, force: true });
  });
  const kill = async () => {
    forceKill();
    await exited;
  };
  const stop = async () => {
    signal('SIGTERM');
    const timer = setTimeout(forceKill, 30_000);
    await exited;
    clearTimeout(timer);
  };

  for (const deadline = Date.now() + 60_000; running && Date.now() < deadline; await sleep(10)) {
    if (
      await json('GET', url + readyPath).then(
        () => true,
        () => false,
      )
    )
      return { url, pid: child.pid, stop, kill };
  }
  await kill();
  throw new Error(`${args.join(' ')} did not become ready`);
}
