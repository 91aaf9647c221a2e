import { setTimeout as sleep } from 'node:timers/promises';

export const CONNECTIONS = 16;

export type Operation = (turn: number) => Promise<unknown>;

export interface Run {
  perSecond: number;
  medianMs: number;
  p99Ms: number;
}

/** Each connection sends its next request when its last is answered, for as long as `goesOn`. */
export async function drive(
  operation: Operation,
  goesOn: (turn: number) => boolean,
  connections = CONNECTIONS,
): Promise<Run> {
  const times: number[] = [];
  const start = performance.now();
  let turn = 0;
  const connection = async (): Promise<void> => {
    while (goesOn(turn)) times.push(await timed(() => operation(turn++)));
  };
  await Promise.all(Array.from({ length: connections }, connection));
  const perSecond = (times.length * 1000) / (performance.now() - start);
  return { perSecond, medianMs: median(times), p99Ms: quantile(times, 0.99) };
}

export function forSeconds(seconds: number): () => boolean {
  const end = performance.now() + seconds * 1000;
  return () => performance.now() < end;
}

export async function many<Result>(
  count: number,
  make: (turn: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  await drive(
    async (turn) => (results[turn] = await make(turn)),
    (turn) => turn < count,
  );
  return results;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function until(
  isDone: () => Promise<boolean>,
  pauseMs = 20,
  limitMs = 1_800_000,
): Promise<void> {
  const end = performance.now() + limitMs;
  while (!(await isDone())) {
    if (performance.now() > end) throw new Error(`Gave up waiting after ${limitMs / 1000} s.`);
    if (pauseMs > 0) await sleep(pauseMs);
  }
}

/** Runs every contestant once a round, so that a change in the machine's speed falls on them all. */
export async function interleaved<Result>(
  rounds: number,
  contestants: Record<string, () => Promise<Result>>,
): Promise<Record<string, Result[]>> {
  const entries = Object.entries(contestants);
  const results = Object.fromEntries(entries.map(([name]): [string, Result[]] => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, run] of round % 2 === 0 ? entries : entries.toReversed())
      results[name]?.push(await run());
  }
  return results;
}

export function median(values: readonly number[]): number {
  return quantile(values, 0.5);
}

export function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length * share)] ?? NaN;
}
