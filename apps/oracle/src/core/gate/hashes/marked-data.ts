import { Injectable } from '@nestjs/common';
import { tellingHashes } from '#protocol/authority';
import { keyedHash, type MarkedBy } from '#protocol/wire';
import { Vault } from '../../../platform/crypto/vault.ts';
import type { Sql } from '../../../platform/database/database.ts';
import type { Transaction } from '../../../store/commit/transaction.ts';
import { readOutputMarks, readSameAs } from '../../../store/gate/marks.ts';
import type { AgentPlace } from '../../../store/lineage/agent-record.ts';

/** Data keeps its marks across one person's chains. It is known by its hashes, which a monitor may or may not key. */
@Injectable()
export class MarkedData {
  constructor(private readonly vault: Vault) {}

  /** It needs no lineage, and one round trip unless the person has several principals. */
  async carriedInto(sql: Sql, rootPrincipalId: string, inputs: readonly string[] = []): Promise<MarkedBy> {
    if (inputs.length === 0) return {};
    const marksOf = (id: string): Promise<MarkedBy[]> =>
      readOutputMarks(sql, id, this.storedForms(id, inputs));
    const [own, sameAs] = await Promise.all([marksOf(rootPrincipalId), readSameAs(sql, rootPrincipalId)]);
    const others = await Promise.all((sameAs ?? []).map(marksOf));
    return Object.fromEntries([own, ...others].flat().flatMap(Object.entries));
  }

  mark(
    tx: Transaction,
    { rootPrincipalId, path }: AgentPlace,
    outputs: readonly string[],
    markedBy: MarkedBy,
  ): void {
    if (Object.keys(markedBy).length === 0) return;
    const key = this.vault.hashKey(rootPrincipalId);
    const marked = { root_principal_id: rootPrincipalId, chain_id: path[0], marked_by: markedBy };
    for (const hash of tellingHashes(key, outputs))
      tx.calls.outputs.push({ ...marked, hash: keyedHash(key, hash) });
  }

  /** An input was keyed once more than the output that it matches, or as often, or once less. */
  private storedForms(principalId: string, inputs: readonly string[]): string[] {
    const key = this.vault.hashKey(principalId);
    return inputs.flatMap((hash) => {
      const keyed = keyedHash(key, hash);
      return [hash, keyed, keyedHash(key, keyed)];
    });
  }
}
