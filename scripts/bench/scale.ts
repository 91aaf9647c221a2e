// Times every route on two Oracles, of which one stores much more.
import type { Arena } from './arena.ts';
import { addBallast } from './ballast.ts';
import { interleaved, many, median, timed } from './load.ts';
import type { Oracle } from './oracle.ts';
import { figure, goal, table } from './report.ts';
import { routesOf, type Route, type Subject } from './routes.ts';

const AGENTS = [10_000, 1_000_000] as const;
const JOBS = [300, 3000] as const;
const JOBS_AT_ONCE = 15;
const CALLS_A_JOB = 5;
const SAMPLES_A_ROUND = 12;
/** These answers hold every record, and are refused past 5,000. */
const WHOLE_HISTORY = /(tasks|chains)\/\{id\}\/receipt/;

type Routes = Record<string, Route>;

export function scale(arena: Arena): Promise<void> {
  return compare(arena, 'agents', AGENTS, async (oracle, count) => {
    await addBallast(oracle, count);
    return routesOf(oracle);
  });
}

/** One agent that has stood for long, and has declared its intent again for each job. */
export function standing(arena: Arena): Promise<void> {
  return compare(arena, 'jobs', JOBS, async (oracle, count) => {
    const routes = await routesOf(oracle, (subject) => doJobs(oracle, subject, count));
    return Object.fromEntries(Object.entries(routes).filter(([name]) => !WHOLE_HISTORY.test(name)));
  });
}

async function doJobs(oracle: Oracle, subject: Subject, count: number): Promise<void> {
  for (let done = 0; done < count; done += JOBS_AT_ONCE) {
    // A declaration voids the proofs of the calls under way, so these come first.
    await many(JOBS_AT_ONCE, () => oracle.as(subject.agent, '/v1/intents', {}));
    await many(JOBS_AT_ONCE, () => doJob(oracle, subject));
  }
  await oracle.settled();
}

/** The agent spawns a worker, makes its calls, and ends the worker. */
async function doJob(oracle: Oracle, { agent, call }: Subject): Promise<void> {
  const worker = await oracle.spawn(agent);
  for (let turn = 0; turn < CALLS_A_JOB; turn++) await (await call()).report();
  await oracle.as(agent, `/v1/agents/${worker.id}/terminate`, { reason: 'Its job is done.' });
}

/** One request at a time, to each Oracle in turn. */
async function compare(
  arena: Arena,
  unit: string,
  sizes: readonly [number, number],
  stock: (oracle: Oracle, count: number) => Promise<Routes>,
): Promise<void> {
  const stocked = async (size: number): Promise<Routes> => stock(await arena.oracle(), size / arena.shrink);
  const [small, large] = [await stocked(sizes[0]), await stocked(sizes[1])];
  const sample = (route: Route | undefined) => async (): Promise<number> => timed(await (route as Route)());
  const results: { name: string; less: number; more: number }[] = [];
  for (const name of Object.keys(small)) {
    const { less = [], more = [] } = await interleaved(arena.rounds * SAMPLES_A_ROUND, {
      less: sample(small[name]),
      more: sample(large[name]),
    });
    results.push({ name, less: median(less), more: median(more) });
  }
  table(
    ['Route', ...sizes.map((size) => `${figure(size / arena.shrink)} ${unit}, ms`), 'Ratio'],
    results.map(({ name, less, more }) => [name, figure(less), figure(more), figure(more / less)]),
  );
  const ratios = results.map(({ less, more }) => more / less);
  goal(
    `The worst of ${ratios.length} routes (their median is ${figure(median(ratios))})`,
    Math.max(...ratios),
    { atMost: 1.5 },
  );
}
