import { createRequire } from 'node:module';
import type * as GenaiPrices from '@pydantic/genai-prices';
import type { Price } from '../domain/cost.ts';
import { toUsd } from '../domain/money.ts';
import { splitModelId } from './providers.ts';

/** A long prompt can move a whole call to a higher tier. */
function rateAt(rate: GenaiPrices.ModelPrice[string], inputTokens: number): string | undefined {
  if (rate === undefined || typeof rate === 'number') return rate === undefined ? undefined : toUsd(rate);
  return toUsd(rate.tiers.findLast(({ start }) => inputTokens > start)?.price ?? rate.base);
}

/** The catalogue's rates. Its own arithmetic is in floats, so only the rates are taken. */
export function catalogPrice(modelId: string, inputTokens: number): Price | null {
  const { calcPrice }: typeof GenaiPrices = createRequire(import.meta.url)('@pydantic/genai-prices');
  const { providerName, modelName } = splitModelId(modelId);
  const rates = calcPrice({}, modelName, { providerId: providerName })?.model_price;
  const input = rateAt(rates?.input_mtok, inputTokens);
  const output = rateAt(rates?.output_mtok, inputTokens);
  if (input === undefined || output === undefined) return null;
  return {
    input,
    output,
    cacheRead: rateAt(rates?.cache_read_mtok, inputTokens),
    cacheWrite: rateAt(rates?.cache_write_mtok, inputTokens),
  };
}
