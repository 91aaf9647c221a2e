import { Injectable } from '@nestjs/common';
import { tellingHashes, type RootPrincipalState } from '#protocol/authority';
import { keyedHash, type MarkedBy } from '#protocol/wire';
import { Vault } from '../../../platform/crypto/vault.ts';
import { Database, type Sql } from '../../../platform/database/database.ts';
import type { Transaction } from '../../../store/commit/transaction.ts';
import { readOutputMarks } from '../../../store/gate/marks.ts';
import type { AgentPlace } from '../../../store/lineage/agent-record.ts';
import { readPrincipal } from '../../../store/principals/principal-record.ts';

type Person = Pick<RootPrincipalState, 'id' | 'sameAs'>;

/** Data keeps its marks across one person's chains. It is known by its hashes, which a monitor may or may not key. */
@Injectable()
export class MarkedData {
  constructor(
    private readonly database: Database,
    private readonly vault: Vault,
  ) {}

  /** For the gate, before it takes its locks: the marks decide which locks it needs. */
  async carriedInto(rootPrincipalId: string, inputs: readonly string[] = []): Promise<MarkedBy> {
    if (inputs.length === 0) return {};
    const { sql } = this.database;
    return this.carriedBy(sql, await readPrincipal(sql, rootPrincipalId), inputs);
  }

  async carriedBy(sql: Sql, { id, sameAs = [] }: Person, inputs: readonly string[] = []): Promise<MarkedBy> {
    if (inputs.length === 0) return {};
    const found = await Promise.all(
      [id, ...sameAs].map((principalId) =>
        readOutputMarks(sql, principalId, this.storedForms(principalId, inputs)),
      ),
    );
    return Object.fromEntries(found.flat().flatMap(({ markedBy }) => Object.entries(markedBy)));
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
