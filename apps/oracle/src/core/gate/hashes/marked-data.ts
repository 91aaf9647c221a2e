import { Injectable } from '@nestjs/common';
import { principalIdsOf, subjectOf, tellingHashes } from '#protocol/authority';
import { keyedHash, type MarkedBy } from '#protocol/wire';
import { Vault } from '../../../platform/crypto/vault.ts';
import type { Sql } from '../../../platform/database/database.ts';
import type { Transaction } from '../../../store/commit/transaction.ts';
import { readOutputMarks, readSameAs } from '../../../store/gate/marks.ts';
import type { AgentLineage } from '../../../store/lineage/lineages.ts';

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

  /** One principal's keyed hash cannot be turned into another's, so each of the person's principals gets a copy. */
  mark(tx: Transaction, lineage: AgentLineage, outputs: readonly string[], markedBy: MarkedBy): void {
    if (Object.keys(markedBy).length === 0) return;
    const holders = principalIdsOf(lineage.principal).map((id) => ({ id, key: this.vault.hashKey(id) }));
    const telling = holders.reduce((hashes, { key }) => tellingHashes(key, hashes), outputs);
    const marked = { chain_id: subjectOf(lineage).path[0], marked_by: markedBy };
    for (const { id, key } of holders) {
      for (const hash of telling)
        tx.calls.outputs.push({ ...marked, root_principal_id: id, hash: keyedHash(key, hash) });
    }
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
