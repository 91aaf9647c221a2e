// Grows a tree in each system, and times its revocation.
import type { Cascade } from '#protocol/wire';
import { many, timed, until } from './load.ts';
import type { OpenFga } from './openfga.ts';
import type { Holder, Oracle } from './oracle.ts';
import type { Vault } from './vault.ts';
import { inTurn, mustAllow } from './workloads.ts';

export interface Revocation {
  refusedMs: number;
  /** Until each member of the tree has a record of its end. OpenFGA makes none. */
  recordedMs?: number;
}

interface Tree<Node> {
  top: Node;
  leaf: Node;
  size: number;
}

/** Three levels below the top, each wider than the last by the same factor. */
async function grow<Node>(
  top: Node,
  size: number,
  spawn: (parent: Node) => Promise<Node>,
): Promise<Tree<Node>> {
  const width = Math.floor(Math.cbrt(size));
  let level = [top];
  for (const count of [width, width ** 2, size - width - width ** 2]) {
    const parents = level;
    level = await many(count, (turn) => spawn(inTurn(parents, turn)));
  }
  return { top, leaf: level.at(-1) as Node, size };
}

export async function growAgents(oracle: Oracle, size: number, top?: Holder): Promise<Tree<Holder>> {
  const tree = await grow<Holder>(top ?? (await oracle.open()), size, async (parent) => {
    const { id, credential } = await oracle.spawn(parent);
    return { id, credential };
  });
  await oracle.settled();
  return tree;
}

export async function revokeAgents(oracle: Oracle, { top, leaf, size }: Tree<Holder>): Promise<Revocation> {
  await mustAllow(oracle.allows(leaf));
  // After the minutes that a large tree takes to grow, this path would be colder than for a small one.
  await finished(oracle, await oracle.revoke(await oracle.open()));
  const start = performance.now();
  const ordered = await oracle.revoke(top);
  await mustRefuse(oracle.allows(leaf));
  const refusedMs = performance.now() - start;
  const cascade = await finished(oracle, ordered);
  if (cascade.affected !== size)
    throw new Error(`The cascade reached ${cascade.affected} of ${size} agents.`);
  return { refusedMs, recordedMs: performance.now() - start };
}

async function finished(oracle: Oracle, cascade: Cascade): Promise<Cascade> {
  const path = `/v1/cascades/${cascade.id}`;
  await until(async () => (cascade = await oracle.asAdmin<Cascade>({ path })).status === 'done');
  await oracle.settled();
  return cascade;
}

/** Vault revokes in an order of its own, so the wait is for the last of a sample of leaves. */
export async function revokeTokens(vault: Vault, size: number): Promise<Revocation> {
  const tokens: string[] = [];
  const { top } = await grow(await vault.spawn(), size, async (parent) => {
    const token = await vault.spawn(parent);
    tokens.push(token);
    return token;
  });
  const revoking = timed(() => vault.revoke(top));
  const refusedMs = await timed(async () => {
    for (const leaf of tokens.slice(-50)) await until(async () => !(await vault.allows(leaf)), 50);
  });
  return { refusedMs: Math.min(refusedMs, await revoking), recordedMs: await revoking };
}

export async function revokeRelations(openFga: OpenFga, size: number): Promise<Revocation> {
  const { top, leaf } = await grow(await openFga.spawn(), size, (parent) => openFga.spawn(parent));
  await openFga.refreshStatistics();
  await mustAllow(openFga.allows(leaf));
  await openFga.revoke(await openFga.spawn());
  const refusedMs = await timed(async () => {
    await openFga.revoke(top);
    await mustRefuse(openFga.allows(leaf));
  });
  return { refusedMs };
}

export async function mustRefuse(isAllowed: Promise<boolean>): Promise<void> {
  if (await isAllowed) throw new Error('A leaf was allowed after the revocation had answered.');
}
