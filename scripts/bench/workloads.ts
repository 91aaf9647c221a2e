import { LRUCache } from 'lru-cache';
import { CONNECTIONS, many, type Operation } from './load.ts';
import type { Holder, Oracle } from './oracle.ts';
import type { Peer } from './peer.ts';

export const PARENTS = 200;

/** Within a proof's ten seconds, as the SDK does. */
const PROOF_REUSE_MS = 5000;

export function inTurn<Item>(items: readonly Item[], turn: number): Item {
  return items[turn % items.length] as Item;
}

export async function mustAllow(isAllowed: Promise<boolean>): Promise<void> {
  if (!(await isAllowed)) throw new Error('A check that should pass was refused.');
}

export async function spawning(oracle: Oracle, parentCount: number, declare: boolean): Promise<Operation> {
  const parents = await many(parentCount, () => oracle.open());
  return (turn) => oracle.spawn(inTurn(parents, turn), { declare });
}

/** Each agent is at depth 3 in a tree of its own, so that no two requests in flight share a row. */
export async function checking(oracle: Oracle): Promise<Operation> {
  const leaves = await many(PARENTS, async () => descend(oracle, await oracle.open(), 3));
  return (turn) => mustAllow(oracle.allows(inTurn(leaves, turn)));
}

/** Sixteen agents at depth 3, all drawing on their root's budget. Fetching their proofs is part of the work. */
export async function gating(oracle: Oracle): Promise<Operation> {
  const monitor = await oracle.register({ type: 'service', roles: ['monitor'] });
  const root = await oracle.open({ terms: { budget: { usd_cents: 1e12 } } });
  const agents = await many(CONNECTIONS, () => descend(oracle, root, 3));
  const proofs = new LRUCache<Holder, Promise<string>>({
    max: CONNECTIONS,
    ttl: PROOF_REUSE_MS,
    memoMethod: (agent) => oracle.proof(agent, monitor.principal),
  });
  return async (turn) => oracle.gate(monitor, await proofs.memo(inTurn(agents, turn)));
}

export async function descend(oracle: Oracle, from: Holder, levels: number): Promise<Holder> {
  return levels === 0 ? from : descend(oracle, await oracle.spawn(from), levels - 1);
}

export async function peerSpawning(peer: Peer, parentCount: number): Promise<Operation> {
  const parents = await many(parentCount, () => peer.spawn());
  return (turn) => peer.spawn(inTurn(parents, turn));
}

export async function peerChecking(peer: Peer): Promise<Operation> {
  const leaves = await many(PARENTS, async () =>
    peer.spawn(await peer.spawn(await peer.spawn(await peer.spawn()))),
  );
  return (turn) => mustAllow(peer.allows(inTurn(leaves, turn)));
}
