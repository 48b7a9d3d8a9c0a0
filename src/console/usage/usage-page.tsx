import { ChartColumn } from 'lucide-react';
import { sectionLink } from '../app/route.ts';
import { useQuery } from '../data/use-query.ts';
import { UsageDocument, type UsageQuery } from '../generated/graphql.ts';
import {
  formatCompact,
  formatCount,
  formatDuration,
  formatPercent,
  formatTotal,
  formatUsd,
  tokensOf,
} from '../ui/format.ts';
import { Figure, Page } from '../ui/page.tsx';
import { Empty, Loaded } from '../ui/placeholder.tsx';
import { BarChart } from './bar-chart.tsx';
import { Breakdown, ErrorCauses } from './breakdown.tsx';
import { bucketStart, PERIODS, type Period, periodNamed, startOf } from './period.ts';

type Statistics = UsageQuery['runStatistics'];

function Figures({ statistics }: { statistics: Statistics }) {
  const { totalCost, completed, failed, canceled, errorRate, duration } = statistics;
  const { usage, unpricedRuns } = totalCost;
  return (
    <dl className="card figures">
      <Figure
        label="Cost"
        note={unpricedRuns > 0 ? `${formatCount(unpricedRuns)} not fully priced` : 'Every run is priced'}
      >
        {formatTotal(totalCost)}
      </Figure>
      <Figure label="Tokens" note={`${formatCompact(usage.inputTokens)} in · ${formatCompact(usage.outputTokens)} out`}>
        {formatCompact(tokensOf(usage))}
      </Figure>
      <Figure
        label="Error rate"
        note={`${formatCount(failed)} of ${formatCount(completed + failed + canceled)} finished`}
      >
        {formatPercent(errorRate)}
      </Figure>
      <Figure label="Median duration" note={`95% within ${formatDuration(duration.p95Ms)}`}>
        {formatDuration(duration.p50Ms)}
      </Figure>
    </dl>
  );
}

function Report({ statistics, period }: { statistics: Statistics; period: Period }) {
  const { interval, buckets } = period;
  const starts = Array.from({ length: buckets }, (_, index) => bucketStart(interval, buckets - 1 - index));
  const labels = starts.map((start) =>
    start.toLocaleString(undefined, interval === 'DAY' ? { month: 'short', day: 'numeric' } : { timeStyle: 'short' }),
  );
  const byStart = new Map(statistics.series.map((bucket) => [Date.parse(bucket.start), bucket]));
  const plot = (measure: (bucket: Statistics['series'][number]) => number | string | null) =>
    starts.map((start) => byStart.get(start.getTime())).map((bucket) => Number((bucket && measure(bucket)) ?? 0));
  const runsLink = (filter: Record<string, string>) => sectionLink('runs', { ...filter, period: period.name });

  return (
    <>
      <Figures statistics={statistics} />
      <div className="charts">
        <BarChart
          title="Cost"
          labels={labels}
          format={formatUsd}
          series={[{ name: 'Cost', color: 'main', values: plot(({ totalCost }) => totalCost.usd) }]}
        />
        <BarChart
          title="Tokens"
          labels={labels}
          format={formatCompact}
          whole
          series={[
            { name: 'Input', color: 'main', values: plot(({ totalCost }) => totalCost.usage.inputTokens) },
            { name: 'Output', color: 'second', values: plot(({ totalCost }) => totalCost.usage.outputTokens) },
          ]}
        />
        <BarChart
          title="Errors"
          labels={labels}
          format={formatCompact}
          whole
          series={[{ name: 'Failed', color: 'danger', values: plot(({ failed }) => failed) }]}
        />
        <ErrorCauses groups={statistics.byErrorCode} link={runsLink({ status: 'FAILED' })} />
      </div>
      <Breakdown noun="Model" groups={statistics.byModel} linkTo={(model) => runsLink({ model })} />
      <Breakdown noun="Agent" groups={statistics.byAgent} linkTo={(agent) => runsLink({ agent })} />
    </>
  );
}

function PeriodUsage({ period }: { period: Period }) {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const variables = { filter: { createdFrom: startOf(period) }, interval: period.interval, timeZone };
  const usage = useQuery(UsageDocument, variables, { pauseMs: 5_000 });
  return (
    <Loaded live={usage}>
      {({ runStatistics }) =>
        runStatistics.runs === 0 ? (
          <Empty icon={ChartColumn} title={`No runs in the last ${period.label}`}>
            <p>Cost, tokens and errors are charted here as your agents work.</p>
          </Empty>
        ) : (
          <Report statistics={runStatistics} period={period} />
        )
      }
    </Loaded>
  );
}

export function UsagePage({ query }: { query: URLSearchParams }) {
  const period = periodNamed(query.get('period')) ?? PERIODS[0];
  const periods = (
    <nav className="segments" aria-label="Period">
      {PERIODS.map(({ name, label }) => (
        <a key={name} href={sectionLink('usage', { period: name })} aria-current={name === period.name}>
          {label}
        </a>
      ))}
    </nav>
  );
  return (
    <Page title="Usage" actions={periods}>
      <PeriodUsage key={period.name} period={period} />
    </Page>
  );
}
