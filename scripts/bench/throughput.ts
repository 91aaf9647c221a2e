import type { Arena } from './arena.ts';
import { contest } from './contest.ts';
import type { Operation } from './load.ts';
import type { Oracle } from './oracle.ts';
import type { Peer } from './peer.ts';
import { goal, rateOf } from './report.ts';
import { checking, gating, PARENTS, peerChecking, peerSpawning, spawning } from './workloads.ts';

const SPAWN_MANY = `Spawn under ${PARENTS} parents`;
const SPAWN_ONE = 'Spawn under one parent';
const CHECK = 'Check at depth 3';
const GATE = 'Gate, on a shared budget';

/** No peer has a gate. It is a durable write, so it is set beside their spawn. */
const GOALS = [
  { work: SPAWN_MANY, peersWork: SPAWN_MANY, timesVault: 4 },
  { work: SPAWN_ONE, peersWork: SPAWN_ONE, timesVault: 4 },
  { work: CHECK, peersWork: CHECK, timesVault: 4 },
  { work: GATE, peersWork: SPAWN_MANY, timesVault: 3 },
];

type Operations = Record<string, Operation>;

export async function throughput(arena: Arena): Promise<void> {
  const [oracle, earlier] = [await arena.oracle(), await arena.earlier()];
  const [vault, openFga] = [await arena.vault(), await arena.openFga()];
  const operations = {
    ...(await ownOperations(oracle)),
    ...(earlier && named('Earlier', await ownOperations(earlier))),
    ...(vault && (await peerOperations(vault))),
    ...(openFga && (await peerOperations(openFga))),
  };
  await openFga?.refreshStatistics();
  const results = await contest(arena, operations, () => Promise.all([oracle.settled(), earlier?.settled()]));
  for (const { work, peersWork, timesVault } of GOALS) {
    const against = (theirs: string): number => rateOf(results[work]) / rateOf(results[theirs]);
    goal(`${work}, against Vault`, against(`Vault: ${peersWork}`), { atLeast: timesVault });
    goal(`${work}, against OpenFGA`, against(`OpenFGA: ${peersWork}`), { atLeast: 1 });
    goal(`${work}, against the earlier build`, against(`Earlier: ${work}`), { atLeast: 1 });
  }
}

export async function ownOperations(oracle: Oracle): Promise<Operations> {
  return {
    [SPAWN_MANY]: await spawning(oracle, PARENTS, false),
    [SPAWN_ONE]: await spawning(oracle, 1, false),
    [CHECK]: await checking(oracle),
    [GATE]: await gating(oracle),
  };
}

async function peerOperations(peer: Peer): Promise<Operations> {
  return named(peer.name, {
    [SPAWN_MANY]: await peerSpawning(peer, PARENTS),
    [SPAWN_ONE]: await peerSpawning(peer, 1),
    [CHECK]: await peerChecking(peer),
  });
}

function named(system: string, operations: Operations): Operations {
  return Object.fromEntries(Object.entries(operations).map(([work, run]) => [`${system}: ${work}`, run]));
}
