import { stripVTControlCharacters } from 'node:util';

/** What a model or a user wrote must not be able to move the cursor or rewrite the screen. */
export const printable = (text: string): string => stripVTControlCharacters(text).replace(/(?![\n\t])\p{Cc}/gu, '');

/** One line for each row, with the columns aligned. */
export function tabulate(rows: readonly (readonly (string | null)[])[]): string {
  const cells = rows.map((row) => row.map((cell) => printable(cell ?? '-').replace(/\s/g, ' ')));
  const widths = cells[0]?.map((_, at) => cells.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0)) ?? [];
  const line = (row: string[]) => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join('  ');
  return cells.map((row) => line(row).trimEnd()).join('\n');
}
