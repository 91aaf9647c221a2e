// Whether a revocation takes longer above a large tree. No worker runs, so one tree serves for several samples.
import type { Arena } from './arena.ts';
import { interleaved, median, timed } from './load.ts';
import type { Holder, Oracle } from './oracle.ts';
import { figure, goal, spread, table } from './report.ts';
import { growAgents, mustRefuse } from './revoked-trees.ts';
import { mustAllow } from './workloads.ts';

const SIZES = [100, 100_000] as const;
const SAMPLES = 7;
const WARM_UP = 200;

/** An ancestor of the whole tree, and a child of its own that shows when it has been revoked. */
interface Rung {
  ancestor: Holder;
  child: Holder;
}

export async function flatness(arena: Arena): Promise<void> {
  const oracle = await arena.oracle({ ORACLE_ROLE: 'api' });
  const sizes = SIZES.map((size) => Math.max(10, size / arena.shrink));
  const ladders: Rung[][] = [];
  for (const size of sizes) ladders.push(await ladderAbove(oracle, size));
  for (let turn = 0; turn < WARM_UP / arena.shrink; turn++) await oracle.revoke(await oracle.open());
  const samplers = ladders.map((ladder, index) => [index, () => revokeLowest(oracle, ladder)] as const);
  const [small = [], large = []] = Object.values(await interleaved(SAMPLES, Object.fromEntries(samplers)));
  table(
    ['Agents below', 'Revoked and refused, ms'],
    [small, large].map((times, index) => [figure(sizes[index] ?? NaN), spread(times)]),
  );
  goal('Time to refusal, large tree against small', median(large) / median(small), { atMost: 1.5 });
}

async function ladderAbove(oracle: Oracle, size: number): Promise<Rung[]> {
  const ladder: Rung[] = [];
  let ancestor: Holder = await oracle.open({ max_depth: SAMPLES + 3 });
  while (ladder.length < SAMPLES) {
    ladder.push({ ancestor, child: await oracle.spawn(ancestor) });
    ancestor = await oracle.spawn(ancestor);
  }
  await growAgents(oracle, size, ancestor);
  return ladder;
}

async function revokeLowest(oracle: Oracle, ladder: Rung[]): Promise<number> {
  const { ancestor, child } = ladder.pop() as Rung;
  await mustAllow(oracle.allows(child));
  return timed(async () => {
    await oracle.revoke(ancestor);
    await mustRefuse(oracle.allows(child));
  });
}
