import fs from 'node:fs';
import path from 'node:path';

export function filesUnder(dir) {
  return fs.readdirSync(dir, { withFileTypes: true }).flatMap((entry) => {
    const file = path.join(dir, entry.name);
    return entry.isDirectory() ? filesUnder(file) : [file];
  });
}

export const bytesUnder = (dir) => filesUnder(dir).reduce((sum, file) => sum + fs.lstatSync(file).size, 0);

/** Resident memory and CPU time of a process and all its descendants (Linux). */
export function treeUsage(root) {
  const read = (pid, name) => {
    try {
      return fs.readFileSync(`/proc/${pid}/${name}`, 'utf8');
    } catch {
      return '';
    }
  };
  const all = fs
    .readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => {
      const stat = read(pid, 'stat');
      const fields = stat
        .slice(stat.lastIndexOf(')') + 2)
        .split(' ')
        .map(Number);
      // User and system ticks (10 ms each) of the process and of the children it has reaped.
      return { pid: Number(pid), parent: fields[1], cpuMs: 10 * fields.slice(11, 15).reduce((a, b) => a + b, 0) };
    });
  const tree = all.filter((p) => p.pid === root);
  for (const member of tree) tree.push(...all.filter((p) => p.parent === member.pid));
  const rssKiB = (p) => Number(/VmRSS:\s+(\d+)/.exec(read(p.pid, 'status'))?.[1] ?? 0);
  return {
    cpuMs: tree.reduce((sum, p) => sum + p.cpuMs, 0),
    rssMiB: tree.reduce((sum, p) => sum + rssKiB(p), 0) / 1024,
  };
}
