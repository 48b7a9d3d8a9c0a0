import type { SeriesInterval } from '../generated/graphql.ts';

export interface Period {
  readonly name: string;
  readonly label: string;
  readonly interval: SeriesInterval;
  readonly buckets: number;
}

export const PERIODS = [
  { name: '24h', label: '24 hours', interval: 'HOUR', buckets: 24 },
  { name: '7d', label: '7 days', interval: 'DAY', buckets: 7 },
  { name: '30d', label: '30 days', interval: 'DAY', buckets: 30 },
] as const satisfies readonly Period[];

export const periodNamed = (name: string | null): Period | undefined => PERIODS.find((period) => period.name === name);

const HOUR_MS = 3_600_000;

/** The start of the hour or day that is `back` before the present one, in the reader's time zone. */
export function bucketStart(interval: SeriesInterval, back: number): Date {
  const now = new Date();
  if (interval === 'DAY') return new Date(now.getFullYear(), now.getMonth(), now.getDate() - back);
  const intoHour = (now.getMinutes() * 60 + now.getSeconds()) * 1000 + now.getMilliseconds();
  return new Date(now.getTime() - intoHour - back * HOUR_MS);
}

export const startOf = ({ interval, buckets }: Period): string => bucketStart(interval, buckets - 1).toISOString();
