import type { CostSource, RunDetailQuery } from '../generated/graphql.ts';
import { formatCost, formatCount } from '../ui/format.ts';

const SOURCES: Record<CostSource, string> = {
  CONFIGURATION: 'Configuration',
  REPORTED: 'Reported',
  CATALOG: 'Catalogue',
  UNKNOWN: 'Unknown',
};

export function Charges({ charges }: { charges: NonNullable<RunDetailQuery['run']>['charges'] }) {
  return (
    <table className="table">
      <thead>
        <tr>
          <th>Model</th>
          <th className="wide-only">Price from</th>
          <th className="number">Input</th>
          <th className="number wide-only">Cached</th>
          <th className="number">Output</th>
          <th className="number">Cost</th>
        </tr>
      </thead>
      <tbody>
        {charges.map(({ modelId, usage, cost }) => (
          <tr key={modelId}>
            <td className="strong breakable">{modelId ?? 'No model'}</td>
            <td className="muted wide-only">{SOURCES[cost.source]}</td>
            <td className="number">{formatCount(usage?.inputTokens)}</td>
            <td className="number wide-only">{formatCount(usage?.cacheReadTokens)}</td>
            <td className="number">{formatCount(usage?.outputTokens)}</td>
            <td className="number" title={cost.usd ? `$${cost.usd}` : undefined}>
              {formatCost(cost)}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
