import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import type { Sql } from '@prisma/client/runtime/client';

const IDLE_MS = 5000;

// Text and not a module, because a thread gets none of the loaders that let the rest run from source.
const SCRIPT = `
  const { parentPort, workerData } = require('node:worker_threads');
  const Sqlite = require(workerData.driver);
  parentPort.on('message', ({ sql, values }) => {
    const connection = new Sqlite(workerData.file, { readonly: true });
    try {
      parentPort.postMessage({ rows: connection.prepare(sql).safeIntegers().all(values) });
    } catch (error) {
      parentPort.postMessage({ error: error.message });
    } finally {
      connection.close();
    }
  });`;

/** Reads a SQLite file off the event loop, one query at a time. The thread starts on need and ends when idle. */
export class QueryThread {
  #worker: Worker | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(private readonly file: string) {}

  async query<Row>({ sql, values }: Sql): Promise<Row[]> {
    clearTimeout(this.#idleTimer);
    this.#worker ??= this.#start();
    const worker = this.#worker;
    worker.ref();
    worker.postMessage({ sql, values });
    const [{ rows, error }] = await once(worker, 'message');
    worker.unref();
    this.#idleTimer = setTimeout(() => this.#stop(), IDLE_MS).unref();
    if (error) throw new Error(error);
    return rows;
  }

  #start(): Worker {
    const workerData = { file: this.file, driver: createRequire(import.meta.url).resolve('better-sqlite3') };
    return new Worker(SCRIPT, { eval: true, execArgv: [], workerData }).on('error', () => this.#stop());
  }

  #stop(): void {
    void this.#worker?.terminate();
    this.#worker = undefined;
  }
}
