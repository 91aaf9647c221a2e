import type { Arena } from './arena.ts';
import { drive, forSeconds, median, type Operation, type Run } from './load.ts';
import type { Oracle } from './oracle.ts';
import { figure, goal, spread, table } from './report.ts';
import { growAgents, revokeAgents, revokeRelations, revokeTokens, type Revocation } from './revoked-trees.ts';
import { checking } from './workloads.ts';

const SYSTEMS = ['Oracle', 'Earlier', 'OpenFGA', 'Vault'] as const;
type System = (typeof SYSTEMS)[number];

/** Grows a tree of that size, and revokes its top. */
type Trial = (size: number) => Promise<Revocation>;

/** The largest trees take minutes to build, and Vault's minutes to revoke, so they get few runs. */
const TREES: { size: number; runs: Partial<Record<System, number>> }[] = [
  { size: 100, runs: { Oracle: 15, Earlier: 15, OpenFGA: 15, Vault: 3 } },
  { size: 10_000, runs: { Oracle: 3, Earlier: 3, OpenFGA: 3, Vault: 1 } },
  { size: 100_000, runs: { Oracle: 1 } },
];

export async function revocation(arena: Arena): Promise<void> {
  const [api, earlier] = [
    await arena.oracle({ ORACLE_ROLE: 'api' }),
    await arena.earlier({ ORACLE_ROLE: 'api' }),
  ];
  const [openFga, vault] = [await arena.openFga(), await arena.vault()];
  const trials: Record<System, Trial | undefined> = {
    Oracle: await agentTrial(arena, api),
    Earlier: earlier && (await agentTrial(arena, earlier)),
    OpenFGA: openFga && ((size) => revokeRelations(openFga, size)),
    Vault: vault && ((size) => revokeTokens(vault, size)),
  };
  const measured: Measured[] = [];
  for (const { size, runs } of TREES)
    measured.push(await measureTrees(trials, Math.max(10, size / arena.shrink), runs));
  table(
    ['System', 'Tree', 'Runs', 'Deepest leaf refused, ms', 'All recorded, ms', 'Per second'],
    measured.flatMap(({ size, results }) => [...results].map(([system, runs]) => row(system, size, runs))),
  );
  reportGoals(measured);
  await bystanders(arena, api);
}

interface Measured {
  size: number;
  results: Map<System, Revocation[]>;
}

/** The systems take turns, so that a change in the machine's speed falls on them all. */
async function measureTrees(
  trials: Record<System, Trial | undefined>,
  size: number,
  runs: Partial<Record<System, number>>,
): Promise<Measured> {
  const results: Measured['results'] = new Map();
  for (let run = 0; run < (runs.Oracle ?? 0); run++) {
    for (const system of SYSTEMS) {
      const trial = trials[system];
      if (trial && run < (runs[system] ?? 0))
        results.set(system, [...(results.get(system) ?? []), await trial(size)]);
    }
  }
  return { size, results };
}

function reportGoals([small, medium, large]: Measured[]): void {
  const refused = (trees: Measured | undefined, system: System): number =>
    median(trees?.results.get(system)?.map(({ refusedMs }) => refusedMs) ?? []);
  const rate = (trees: Measured | undefined, system: System): number =>
    median(trees?.results.get(system)?.map(({ recordedMs }) => trees.size / (recordedMs ?? NaN)) ?? []);
  for (const [name, trees] of Object.entries({ smallest: small, middle: medium })) {
    for (const system of ['OpenFGA', 'Earlier'] as const)
      goal(
        `Refused sooner in the ${name} tree, against ${system}`,
        refused(trees, system) / refused(trees, 'Oracle'),
        { atLeast: 1 },
      );
  }
  goal(
    'Refused sooner in the middle tree, against Vault',
    refused(medium, 'Vault') / refused(medium, 'Oracle'),
    { atLeast: 1000 },
  );
  goal('Recorded per second, against Vault', rate(medium, 'Oracle') / rate(medium, 'Vault'), { atLeast: 20 });
  goal('Recorded per second, against Earlier', rate(medium, 'Oracle') / rate(medium, 'Earlier'), {
    atLeast: 1,
  });
  goal('Time per agent, largest tree against middle', rate(medium, 'Oracle') / rate(large, 'Oracle'), {
    atMost: 1.25,
  });
}

async function agentTrial(arena: Arena, api: Oracle): Promise<Trial> {
  arena.keep(await api.beside({ ORACLE_ROLE: 'worker' }));
  return async (size) => revokeAgents(api, await growAgents(api, size));
}

/** The same checks of other trees, with a cascade running and without. */
async function bystanders({ rounds, seconds, shrink }: Arena, oracle: Oracle): Promise<void> {
  const check = await checking(oracle);
  const measure = (operation: Operation, goesOn: () => boolean): Promise<Run> => drive(operation, goesOn, 4);
  const [quiet, busy]: [number[], number[]] = [[], []];
  await measure(check, forSeconds(seconds));
  for (let round = 0; round < Math.min(rounds, 3); round++) {
    const tree = await growAgents(oracle, 10_000 / shrink);
    quiet.push((await measure(check, forSeconds(seconds))).p99Ms);
    let isRunning = true;
    const cascade = revokeAgents(oracle, tree).finally(() => (isRunning = false));
    busy.push((await Promise.all([measure(check, () => isRunning), cascade]))[0].p99Ms);
  }
  const what = `Other trees' p99 of a check: ${spread(quiet)} ms, and ${spread(busy)} ms during a cascade`;
  goal(what, median(busy) / median(quiet), { atMost: 2 });
}

function row(system: string, size: number, runs: Revocation[]): string[] {
  const recorded = runs.flatMap(({ recordedMs }) => recordedMs ?? []);
  const recording =
    recorded.length > 0 ? [spread(recorded), figure((size * 1000) / median(recorded))] : ['', ''];
  return [
    system,
    figure(size),
    `${runs.length}`,
    spread(runs.map(({ refusedMs }) => refusedMs)),
    ...recording,
  ];
}
