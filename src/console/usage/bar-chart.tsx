import { useState } from 'react';
import { Card } from '../ui/page.tsx';

export interface Series {
  readonly name: string;
  readonly color: 'main' | 'second' | 'danger';
  readonly values: readonly number[];
}

interface ChartProps {
  title: string;
  /** One for each bar. */
  labels: readonly string[];
  /** Stacked from the bottom. */
  series: readonly Series[];
  format(value: number): string;
  /** For counts, whose axis must not show halves. */
  whole?: boolean;
}

/** The next round number whose half is round too. */
function axisTop(highest: number, whole: boolean): number {
  const least = Math.max(highest, whole ? 2 : 0) || 1;
  const magnitude = 10 ** Math.floor(Math.log10(least));
  const steps = whole && magnitude < 10 ? [2, 4, 6, 8] : [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8];
  return magnitude * (steps.find((step) => step * magnitude >= least) ?? 10);
}

const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);

export function BarChart({ title, labels, series, format, whole = false }: ChartProps) {
  const [pointed, setPointed] = useState<number | null>(null);
  const bars = labels.map((label, index) => ({ label, index, parts: series.map(({ values }) => values[index] ?? 0) }));
  const top = axisTop(Math.max(...bars.map(({ parts }) => sum(parts))), whole);

  const legend = (
    <p className="row small muted legend">
      {pointed !== null && <span>{labels[pointed]}</span>}
      {series.map(({ name, color, values }) => (
        <span key={name} className="row">
          {series.length > 1 && <span className={`swatch ${color}`} />}
          {series.length > 1 && name}
          <strong>{format(pointed === null ? sum(values) : (values[pointed] ?? 0))}</strong>
        </span>
      ))}
    </p>
  );

  return (
    <Card title={title} aside={legend}>
      <div className="chart" aria-hidden="true">
        <div className="chart-scale">
          <span>{format(top)}</span>
          <span>{format(top / 2)}</span>
          <span>{format(0)}</span>
        </div>
        <div className="chart-bars" onPointerLeave={() => setPointed(null)}>
          {bars.map(({ index, parts }) => (
            <div key={index} className="chart-bar" onPointerEnter={() => setPointed(index)}>
              {series.map(({ name, color }, layer) =>
                parts[layer] ? (
                  <span key={name} className={color} style={{ height: `${(100 * parts[layer]) / top}%` }} />
                ) : null,
              )}
            </div>
          ))}
        </div>
        <div className="chart-times">
          <span>{labels[0]}</span>
          <span>{labels[Math.floor(labels.length / 2)]}</span>
          <span>{labels.at(-1)}</span>
        </div>
      </div>
      <div className="unseen">
        <table aria-label={`${title} over time`}>
          <tbody>
            {bars.map(({ label, index, parts }) => (
              <tr key={index}>
                <th scope="row">{label}</th>
                {series.map(({ name }, layer) => (
                  <td key={name}>{`${name} ${format(parts[layer] ?? 0)}`}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Card>
  );
}
