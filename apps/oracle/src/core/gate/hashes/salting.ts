import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { mayNeedCallApproval, needsCallApproval, saltedCall, subjectOf } from '#protocol/authority';
import type { Call, Lineage, StatedCall } from '#protocol/authority';
import type { ActionDctTuple } from '#protocol/wire';
import type { Sql } from '../../../platform/database/database.ts';
import type { Transaction } from '../../../store/commit/transaction.ts';
import { clearAwaitedCall, readAwaitedSeed, readSeed, storeSeed } from '../../../store/gate/salt-seeds.ts';
import { HashSecret } from './hash-secret.ts';

export interface Salted {
  call: Call;
  saltSeed: string | null;
  /** For a call that needs approval: the tag by which its next attempt finds the same seed. */
  awaitedCall: string | null;
}

interface Unsalted {
  agentId: string;
  stated: StatedCall;
  needsApproval: boolean;
}

/**
 * Each call gets a salt of its own. Its DCT, its approval and its permit must all name it by one hash, though,
 * so a DCT and a request for approval keep their seed until the call comes to the gate.
 */
@Injectable()
export class Salting {
  constructor(private readonly secret: HashSecret) {}

  fresh(stated: StatedCall): Salted {
    return this.with(stated, randomUUID(), null);
  }

  /** For a DCT. Whether its call needs approval may depend on what only the gate will know. */
  forDct(sql: Sql, lineage: Lineage, stated: StatedCall): Promise<Salted> {
    const call = {
      agentId: subjectOf(lineage).id,
      stated,
      needsApproval: needsCallApproval(lineage, stated),
    };
    return this.asAwaited(sql, call, mayNeedCallApproval(lineage, stated));
  }

  atGate(sql: Sql, call: Unsalted): Promise<Salted> {
    return this.asAwaited(sql, call, call.needsApproval);
  }

  /** With the DCT's salt, if it is the call that the DCT names. */
  async pinnedBy(
    sql: Sql,
    dct: ActionDctTuple,
    { agentId, stated, needsApproval }: Unsalted,
  ): Promise<Salted> {
    const awaitedCall = needsApproval ? this.secret.callTag(agentId, stated) : null;
    const pinned = this.with(stated, await seedOf(sql, dct), awaitedCall);
    const isNamed = pinned.call.arguments_hash === dct.tuple_data.arguments_hash;
    return isNamed ? pinned : this.with(stated, randomUUID(), awaitedCall);
  }

  /** With the salt of an earlier attempt that awaits approval, if there is one. */
  private async asAwaited(
    sql: Sql,
    { agentId, stated, needsApproval }: Unsalted,
    mayBe: boolean,
  ): Promise<Salted> {
    if (!mayBe) return this.fresh(stated);
    const tag = this.secret.callTag(agentId, stated);
    const kept = await readAwaitedSeed(sql, agentId, { tag, digest: stated.digest });
    return kept
      ? this.with(stated, kept.seed, tag)
      : this.with(stated, randomUUID(), needsApproval ? tag : null);
  }

  private with(stated: StatedCall, saltSeed: string | null, awaitedCall: string | null): Salted {
    return { call: saltedCall(stated, this.secret.argumentsSalt(saltSeed)), saltSeed, awaitedCall };
  }
}

/** Null if no seed was kept: the DCT is from release 0.1.0, or the gate issued it and spent it at once. */
export async function seedOf(sql: Sql, { tuple_data: dct }: ActionDctTuple): Promise<string | null> {
  const kept = await readSeed(sql, dct.agent_id, dct.arguments_hash);
  return kept?.seed ?? null;
}

export function keepSeed(tx: Transaction, agentId: string, { call, saltSeed, awaitedCall }: Salted): void {
  storeSeed(tx, { agentId, argumentsHash: call.arguments_hash, seed: saltSeed, awaitedCall });
}

/** Once an approved call is made, the same call made again gets another salt. */
export function retireSeed(tx: Transaction, agentId: string, { call }: Salted): void {
  clearAwaitedCall(tx, agentId, call.arguments_hash);
}
