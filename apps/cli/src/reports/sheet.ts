// Rows, as a table for a terminal.
import type { Column } from '#protocol/wire';
import { printable } from '../shared/terminal.ts';

/** One long cell must not push all the other rows apart. It sticks out instead, and nothing is cut. */
const MAX_PADDED_WIDTH = 60;

export function tableOf<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): string[] {
  const padded = columns.map(({ title, cell }) => {
    const values = rows.map(cell);
    const texts = [title, ...values.map((value) => printable(String(value ?? '')))];
    const width = texts.reduce(
      (most, { length }) => (length > MAX_PADDED_WIDTH ? most : Math.max(most, length)),
      0,
    );
    const isNumeric = values.some((value) => typeof value === 'number');
    return texts.map((text) => (isNumeric ? text.padStart(width) : text.padEnd(width)));
  });
  return Array.from({ length: rows.length + 1 }, (_, line) =>
    padded
      .map((cells) => cells[line])
      .join('  ')
      .trimEnd(),
  );
}

/** For lines from `tableOf` and `csvOf`, which are safe to show already. */
export function printLines(lines: readonly string[]): void {
  for (const line of lines) console.log(line);
}
