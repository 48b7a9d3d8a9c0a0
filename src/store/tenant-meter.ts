import { raw } from '@prisma/client/runtime/client';
import { LRUCache } from 'lru-cache';
import type { Config } from '../config/schema.ts';
import type { Refusal } from '../domain/errors.ts';
import { addUsd, type Usd } from '../domain/money.ts';
import type { Commit } from '../domain/rules/commit.ts';
import { budgetRefusal } from '../domain/rules/spend.ts';
import type { Database } from './database.ts';
import { escapeText } from './rows.ts';
import { USD_SUMS, type UsdSums, usdOf } from './usd-sums.ts';

const MAX_AGE_MS = 1000;
/** No transaction stays open this long, so the ledger before then is complete and is added up only once. */
const SETTLED_MS = 5 * 60_000;

const PERIODS = [
  { key: 'dayUsd', name: 'daily', start: (now: Date) => new Date(now).setUTCHours(0, 0, 0, 0) },
  { key: 'monthUsd', name: 'monthly', start: (now: Date) => Date.UTC(now.getUTCFullYear(), now.getUTCMonth()) },
] as const;

interface Settled {
  readonly start: number;
  readonly through: number;
  readonly usd: Usd | null;
}

/** What spans a tenant's threads. It is read from committed rows, up to a second old, and never locked. */
export class TenantMeter {
  readonly #settled = new LRUCache<string, Settled>({ max: 20_000 });
  readonly #refusals = new LRUCache<string, Refusal>({ max: 10_000 });
  readonly #budgetReads = new LRUCache<string, Promise<void>>({ max: 10_000, ttl: MAX_AGE_MS });
  readonly #queueReads = new LRUCache<string, Promise<number>>({ max: 10_000, ttl: MAX_AGE_MS });

  constructor(
    private readonly database: Database,
    private readonly tenants: Config['tenants'],
  ) {}

  /** This process's own spend counts at once. */
  remember({ head, changes }: Commit): void {
    if (changes.ledger.length > 0) this.#budgetReads.delete(head.thread.tenant);
  }

  hasBudget(tenant: string): boolean {
    return this.#budgetOf(tenant) !== undefined;
  }

  /** As of the last `refreshBudget`. */
  budgetRefusal(tenant: string): Refusal | null {
    return this.#refusals.get(tenant) ?? null;
  }

  async refreshBudget(tenant: string): Promise<void> {
    if (this.hasBudget(tenant)) await shared(this.#budgetReads, tenant, () => this.#readBudget(tenant));
  }

  unfinishedRuns(tenant: string): Promise<number> {
    return shared(this.#queueReads, tenant, async () => {
      // Phrased so that the planner takes the small index of unfinished runs, and not all of the tenant's.
      const [row] = await this.database.reader.$queryRaw<{ count: bigint }[]>`
        SELECT COUNT(*) AS count FROM ${raw(this.database.table('Run'))}
        WHERE "settledAt" IS NULL AND tenant || '' = ${escapeText(tenant)}`;
      return Number(row?.count);
    });
  }

  #budgetOf(tenant: string) {
    return this.tenants[Object.hasOwn(this.tenants, tenant) ? tenant : '*']?.budget;
  }

  async #readBudget(tenant: string): Promise<void> {
    const now = new Date();
    let refusal: Refusal | null = null;
    for (const { key, name, start } of PERIODS) {
      const limit = this.#budgetOf(tenant)?.[key];
      if (limit === undefined) continue;
      refusal ??= budgetRefusal(`The tenant's ${name} budget`, limit, await this.#spentSince(tenant, key, start(now)));
    }
    this.#refusals.set(tenant, refusal ?? undefined);
  }

  async #spentSince(tenant: string, period: string, start: number): Promise<Usd | null> {
    const key = `${period} ${tenant}`;
    const known = this.#settled.get(key);
    let settled = known?.start === start ? known : { start, through: start, usd: null };
    const through = Date.now() - SETTLED_MS;
    if (through > settled.through + MAX_AGE_MS) {
      settled = { start, through, usd: addUsd(settled.usd, await this.#sum(tenant, settled.through, through)) };
      this.#settled.set(key, settled);
    }
    return addUsd(settled.usd, await this.#sum(tenant, settled.through));
  }

  async #sum(tenant: string, from: number, before = Number.MAX_SAFE_INTEGER): Promise<Usd | null> {
    const [sums] = await this.database.reader.$queryRaw<[UsdSums]>`
      SELECT ${USD_SUMS} FROM ${raw(this.database.table('Charge'))}
      WHERE tenant = ${escapeText(tenant)} AND "createdAt" >= ${BigInt(from)} AND "createdAt" < ${BigInt(before)}`;
    return usdOf(sums);
  }
}

/** Callers share one read while it is fresh. A read that failed is forgotten. */
function shared<Value>(reads: LRUCache<string, Promise<Value>>, key: string, read: () => Promise<Value>) {
  const fresh = reads.get(key);
  if (fresh) return fresh;
  const started = read();
  reads.set(key, started);
  started.catch(() => reads.delete(key));
  return started;
}
