import { type Charge, type CostSource, costAt, type Price, UNKNOWN_COST, type Usage } from '../domain/cost.ts';
import { toUsd, type Usd } from '../domain/money.ts';
import { catalogPrice } from './catalog.ts';
import type { Config } from './schema.ts';

export interface Spend {
  readonly modelId: string | null;
  readonly askedModelId?: string | undefined;
  readonly usage: Usage | null;
  readonly reportedUsd?: Usd | undefined;
}

const configuredPrice = ({ prices }: Config, modelId: string | null | undefined): Price | null =>
  modelId != null && Object.hasOwn(prices, modelId) ? (prices[modelId] ?? null) : null;

export const hasKnownPrice = (config: Config, modelId: string): boolean =>
  (configuredPrice(config, modelId) ?? catalogPrice(modelId, 0)) !== null;

/** The configuration's price, else the reported amount, else the catalogue's price. Never a guess. */
export function priceSpend(config: Config, { modelId, askedModelId, usage, reportedUsd }: Spend): Charge {
  const from = (source: CostSource, usd: Usd | null) => (usd === null ? null : { usd, source, complete: true });
  const at = (price: Price | null) => price && costAt(price, usage);
  const cost =
    from('CONFIGURATION', at(configuredPrice(config, modelId) ?? configuredPrice(config, askedModelId))) ??
    from('REPORTED', reportedUsd === undefined ? null : toUsd(reportedUsd)) ??
    from('CATALOG', modelId && usage && at(catalogPrice(modelId, usage.inputTokens ?? 0))) ??
    UNKNOWN_COST;
  return { modelId, usage, cost };
}
