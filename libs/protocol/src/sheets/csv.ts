// Rows as CSV, in which users' text stays text.
import { printableName } from '../encoding/printable.ts';
import type { Meters } from '../wire/terms.ts';

export interface Column<Row> {
  title: string;
  cell(row: Row): string | number | undefined;
  /** Its cells are times or ids that the Oracle made, which a spreadsheet may read as it likes. */
  isTrusted?: boolean;
}

// A spreadsheet that splits at semicolons starts a cell after each of them too.
const FORMULA_START = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;
const READ_AS_A_VALUE =
  /^\s*(true|false|[$€£(.]?\d[\d\s.,:/%)e+-]*([ap]m)?|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ /-]?\d+)\s*$/i;

/** A column for each meter that any row has. */
export function meterColumns<Row>(
  rows: readonly Row[],
  prefix: string,
  metersOf: (row: Row) => Meters,
): Column<Row>[] {
  const meters = new Set(rows.flatMap((row) => Object.keys(metersOf(row))));
  return [...meters]
    .sort()
    .map((meter) => ({ title: `${prefix}_${meter}`, cell: (row) => metersOf(row)[meter] ?? 0 }));
}

export function csvOf<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): string[] {
  const lines = rows.map((row) => columns.map((column) => fieldOf(column, row)).join(','));
  // Without the mark, Excel reads UTF-8 in the machine's own code page. Plain ASCII is spared it, for scripts.
  const mark = lines.some((line) => /[^ -~]/.test(line)) ? '\uFEFF' : '';
  return [mark + columns.map(({ title }) => title).join(','), ...lines];
}

function fieldOf<Row>({ cell, isTrusted }: Column<Row>, row: Row): string {
  const value = cell(row) ?? '';
  if (typeof value === 'number' || isTrusted) return String(value);
  const text = asText(printableName(value));
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** An apostrophe keeps a spreadsheet from running a cell as a formula, or turning `007` into 7. */
function asText(text: string): string {
  return READ_AS_A_VALUE.test(text) ? `'${text}` : text.replace(FORMULA_START, "$1'");
}
