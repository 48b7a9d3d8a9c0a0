import { execFile } from 'node:child_process';
import { readdir, readFile } from 'node:fs/promises';
import { promisify } from 'node:util';

/** A pid is given out again, so only a pid with its time of birth names one process. */
export interface ProcessIdentity {
  readonly pid: number;
  /** Comparable with those of other processes since the same boot. */
  readonly bornAt: number;
}

export interface ProcessEntry extends ProcessIdentity {
  readonly parentPid: number;
}

export const isSameProcess = (a: ProcessIdentity, b: ProcessIdentity): boolean =>
  a.pid === b.pid && a.bornAt === b.bornAt;

/** A process may end between being listed and being read. */
const readProc = (path: string): Promise<string> => readFile(`/proc/${path}`, 'latin1').catch(() => '');

async function readFromProc(pid: number): Promise<ProcessEntry[]> {
  const stat = await readProc(`${pid}/stat`);
  // The name before the last bracket may hold anything. See proc(5) for the fields after it.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return stat === '' || fields[0] === 'Z' ? [] : [{ pid, parentPid: Number(fields[1]), bornAt: Number(fields[19]) }];
}

async function listWithPs(): Promise<ProcessEntry[]> {
  const columns = ['pid=', 'ppid=', 'stat=', 'lstart='].flatMap((column) => ['-o', column]);
  const env = { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' };
  const { stdout } = await promisify(execFile)('ps', ['-A', ...columns], { env, maxBuffer: 64 * 1024 * 1024 });
  return [...stdout.matchAll(/^\s*(\d+)\s+(\d+)\s+[^Z\s]\S*\s+(.+)$/gm)].map(([, pid, parentPid, born]) => ({
    pid: Number(pid),
    parentPid: Number(parentPid),
    bornAt: Date.parse(`${born} UTC`),
  }));
}

/** Every live process. Linux is read directly, because slim container images have no `ps`. */
export async function listProcesses(): Promise<ProcessEntry[]> {
  if (process.platform !== 'linux') return listWithPs();
  const pids = (await readdir('/proc')).map(Number).filter(Number.isInteger);
  return (await Promise.all(pids.map(readFromProc))).flat();
}

export async function identify(pid: number): Promise<ProcessIdentity | null> {
  const entries = process.platform === 'linux' ? await readFromProc(pid) : await listWithPs();
  return entries.find((entry) => entry.pid === pid) ?? null;
}

/** Tells one boot from the next, where times of birth count from the boot. */
export const bootId = async (): Promise<string> => (await readProc('sys/kernel/random/boot_id')).trim();

/** Only Linux can tell; elsewhere the answer is no. */
export const wasStartedWith = async (pid: number, name: string, value: string): Promise<boolean> =>
  (await readProc(`${pid}/environ`)).includes(`${name}=${value}\0`);
