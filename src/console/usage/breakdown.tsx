import type { GroupFragment, UsageQuery } from '../generated/graphql.ts';
import { formatCompact, formatCount, formatErrorCode, formatTotal, tokensOf } from '../ui/format.ts';
import { Card } from '../ui/page.tsx';

function Share({
  value,
  of,
  color = 'main',
  children,
}: {
  value: number;
  of: number;
  color?: string;
  children: string;
}) {
  return (
    <span className="share">
      {children}
      <span className="meter">
        <span className={color} style={{ width: `${of === 0 ? 0 : (100 * value) / of}%` }} />
      </span>
    </span>
  );
}

const costOf = (group: GroupFragment) => Number(group.totalCost.usd ?? 0);
const usedBy = (group: GroupFragment) => tokensOf(group.totalCost.usage) ?? 0;
const failuresOf = (group: GroupFragment) => group.failed;

interface BreakdownProps {
  noun: 'Model' | 'Agent';
  groups: readonly GroupFragment[];
  linkTo(key: string): string;
}

export function Breakdown({ noun, groups, linkTo }: BreakdownProps) {
  const share = (measure: (group: GroupFragment) => number, group: GroupFragment) => ({
    value: measure(group),
    of: Math.max(...groups.map(measure)),
  });
  return (
    <Card title={`By ${noun.toLowerCase()}`}>
      <table className="table breakdown">
        <thead>
          <tr>
            <th>{noun}</th>
            <th className="number wide-only">Runs</th>
            <th className="measure">Cost</th>
            <th className="measure">Tokens</th>
            <th className="measure">Failed</th>
          </tr>
        </thead>
        <tbody>
          {groups
            .toSorted((a, b) => costOf(b) - costOf(a) || b.runs - a.runs)
            .map((group) => (
              <tr key={group.key}>
                <td className="breakable">
                  {group.key === null ? (
                    <span className="muted">No {noun.toLowerCase()}</span>
                  ) : (
                    <a className="strong row-link" href={linkTo(group.key)}>
                      {group.key}
                    </a>
                  )}
                </td>
                <td className="number wide-only">{formatCount(group.runs)}</td>
                <td>
                  <Share {...share(costOf, group)}>{formatTotal(group.totalCost)}</Share>
                </td>
                <td>
                  <Share {...share(usedBy, group)}>{formatCompact(tokensOf(group.totalCost.usage))}</Share>
                </td>
                <td>
                  <Share {...share(failuresOf, group)} color="danger">
                    {formatCount(group.failed)}
                  </Share>
                </td>
              </tr>
            ))}
        </tbody>
      </table>
    </Card>
  );
}

export function ErrorCauses({ groups, link }: { groups: UsageQuery['runStatistics']['byErrorCode']; link: string }) {
  const causes = groups.flatMap(({ key, runs }) => (key ? { key, runs } : [])).sort((a, b) => b.runs - a.runs);
  const failedRuns = (
    <a className="small link" href={link}>
      Failed runs
    </a>
  );
  return (
    <Card title="Errors by cause" aside={causes.length > 0 && failedRuns}>
      {causes.length === 0 && <p className="placeholder">No run failed in this period.</p>}
      {causes.length > 0 && (
        <dl className="card-body causes">
          {causes.map(({ key, runs }) => (
            <div key={key}>
              <dt>{formatErrorCode(key)}</dt>
              <dd>
                <Share value={runs} of={causes[0]?.runs ?? 0} color="danger">
                  {formatCount(runs)}
                </Share>
              </dd>
            </div>
          ))}
        </dl>
      )}
    </Card>
  );
}
