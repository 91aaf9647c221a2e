import { Download } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { actionColumns, actionRow, csvOf, usageColumns, type ActionRow, type Column } from '#protocol/wire';
import { api, read } from '../api/client.ts';
import { each } from '../api/every.ts';
import type { Action, Usage } from '../api/types.ts';
import { useViewer, type Viewer } from '../api/viewer.ts';
import { useAct } from '../ui/act.tsx';
import { save } from '../ui/download.ts';
import { Failure } from '../ui/states.tsx';
import { figure } from '../ui/words.ts';
import { readNamer } from './people.ts';
import type { Filter, Selection } from './selection.ts';
import { readUsage, type Group } from './usage.ts';

interface Job {
  viewer: Viewer;
  filter: Filter;
  signal: AbortSignal;
  onProgress(rows: number): void;
}

/** Newest first, so that reading ends even while calls keep coming. */
export function newestCalls(filter: Filter, signal: AbortSignal): AsyncGenerator<Action> {
  return each((page) =>
    read(api.GET('/v1/actions', { signal, params: { query: { ...filter, ...page, order: 'desc' } } })),
  );
}

/** Exports the totals of each row of a group, or else the calls. It reads every page, whatever is on screen. */
export function ExportButton({
  selection: { filter, days, today },
  by,
}: {
  selection: Selection;
  by?: Group;
}): ReactNode {
  const viewer = useViewer();
  const [rows, onProgress] = useState(0);
  const reading = useRef<AbortController>(undefined);
  useEffect(() => () => reading.current?.abort(), []);
  const download = useAct(undefined, async () => {
    onProgress(0);
    reading.current = new AbortController();
    const job = { viewer, filter, signal: reading.current.signal, onProgress };
    const lines = await (by ? totalLines(job, by) : callLines(job));
    const name = `${by ? `usage-by-${by}` : 'calls'}-${days.from ?? 'start'}-to-${days.to ?? today}.csv`;
    save(
      name,
      new Blob(
        lines.map((line) => `${line}\r\n`),
        { type: 'text/csv;charset=utf-8' },
      ),
    );
  });
  return (
    <>
      {download.isPending && (
        <span className="muted" role="status">
          Exporting… {rows > 0 && `${figure(rows)} calls read`}
        </span>
      )}
      <button type="button" aria-disabled={download.isPending} onClick={() => download.run()}>
        <Download /> Export CSV
      </button>
      <Failure error={download.error} />
    </>
  );
}

async function totalLines({ viewer, filter, signal }: Job, by: Group): Promise<string[]> {
  const rows = await readUsage(filter, by, signal);
  const columns: Column<Usage>[] = [
    { title: by, cell: ({ key }) => key, isTrusted: by === 'day' },
    ...usageColumns(rows),
  ];
  return csvOf(by === 'person' ? await withNames(viewer, columns, rows, ({ key }) => key) : columns, rows);
}

async function callLines({ viewer, filter, signal, onProgress }: Job): Promise<string[]> {
  const rows: ActionRow[] = [];
  for await (const action of newestCalls(filter, signal)) onProgress(rows.push(actionRow(action)));
  const columns = actionColumns(rows, (instant) => instant);
  return csvOf(await withNames(viewer, columns, rows, (row) => row.root_principal), rows.reverse());
}

/** A URI has its accents encoded, or is opaque. So each person's name follows it, as the console shows it. */
async function withNames<Row>(
  viewer: Viewer,
  columns: Column<Row>[],
  rows: Row[],
  personOf: (row: Row) => string,
): Promise<Column<Row>[]> {
  const nameOf = await readNamer(viewer, rows.map(personOf));
  const names = { title: 'person_name', cell: (row: Row) => nameOf(personOf(row)) };
  return columns.flatMap((column) => (column.title === 'person' ? [column, names] : column));
}
