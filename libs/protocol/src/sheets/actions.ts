import type { Action } from '../wire/actions.ts';
import { meterColumns, type Column } from './csv.ts';

/** An action without its signed records, which are most of its size. */
export type ActionRow = Omit<Action, 'dct' | 'gate' | 'evidence' | 'evidence_key'>;

export function actionRow({
  dct: _dct,
  gate: _gate,
  evidence: _evidence,
  evidence_key: _key,
  ...row
}: ActionRow & Partial<Record<Exclude<keyof Action, keyof ActionRow>, unknown>>): ActionRow {
  return row;
}

export function actionColumns(
  rows: readonly ActionRow[],
  timeOf: (instant: string) => string,
): Column<ActionRow>[] {
  return [
    { title: 'time', cell: (row) => timeOf(row.created_at), isTrusted: true },
    { title: 'person', cell: (row) => row.root_principal },
    { title: 'agent', cell: (row) => row.agent_name },
    { title: 'tool', cell: (row) => row.tool },
    { title: 'scope', cell: (row) => row.scope.join(', ') },
    { title: 'decision', cell: (row) => row.decision },
    { title: 'code', cell: (row) => row.code },
    { title: 'would_refuse', cell: (row) => row.would_refuse?.code },
    { title: 'outcome', cell: (row) => row.outcome },
    ...meterColumns(rows, 'spent', ({ spent }) => spent ?? {}),
    ...meterColumns(rows, 'reserved', ({ spent, reserved }) => (spent ? {} : reserved)),
    { title: 'external_id', cell: (row) => row.external_id ?? '' },
    ...(['id', 'agent_id', 'chain_id'] as const).map((id) => ({
      title: id,
      cell: (row: ActionRow) => row[id],
      isTrusted: true,
    })),
  ];
}
