// Where a request's CPU time goes, from Linux's counters for each process.
import { readFileSync } from 'node:fs';
import postgres from 'postgres';
import type { Arena } from './arena.ts';
import { drive, forSeconds } from './load.ts';
import { figure, table } from './report.ts';
import { ownOperations } from './throughput.ts';

const MICROSECONDS_A_TICK = 10_000;

export async function cpu(arena: Arena): Promise<void> {
  const oracle = await arena.oracle();
  const postmaster = await postmasterOf(oracle.databaseUrl);
  const counters = (): number[] => [usedBy(oracle.server.pid), usedByFamily(postmaster), usedBy(process.pid)];
  const seconds = arena.rounds * arena.seconds;
  const rows: string[][] = [];
  for (const [name, operation] of Object.entries(await ownOperations(oracle))) {
    await drive(operation, forSeconds(arena.seconds));
    const before = counters();
    const { perSecond } = await drive(operation, forSeconds(seconds));
    const used = counters().map((after, at) => (after - (before[at] ?? 0)) / (perSecond * seconds));
    const cores = (used.reduce((sum, each) => sum + each) * perSecond) / 1e6;
    rows.push([name, ...[perSecond, ...used, cores].map(figure)]);
  }
  table(['Work', 'Per second', 'Service, µs', 'PostgreSQL, µs', 'Client, µs', 'Cores busy'], rows);
}

async function postmasterOf(url: string): Promise<number> {
  const sql = postgres(url, { max: 1 });
  const [{ pid }] = await sql<[{ pid: number }]>`select pg_backend_pid() as pid`;
  const [, parent = NaN] = statusOf(pid);
  await sql.end();
  return parent;
}

function usedByFamily(pid: number): number {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
  return [pid, ...children.map(Number)].reduce((sum, member) => sum + usedBy(member), 0);
}

/** User and system time, with that of the children that have ended. */
function usedBy(pid: number): number {
  return (
    statusOf(pid)
      .slice(11, 15)
      .reduce((sum, ticks) => sum + ticks, 0) * MICROSECONDS_A_TICK
  );
}

/** The fields of proc_pid_stat(5), from the third on. */
function statusOf(pid: number): number[] {
  return readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /s, '')
    .split(' ')
    .map(Number);
}
