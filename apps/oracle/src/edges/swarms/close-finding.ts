import { standingOf } from '#protocol/authority';
import { rfc3339 } from '#protocol/wire';
import { loadLineages } from '../../store/lineage/lineages.ts';
import { imposeEvent } from '../../core/lifecycle/events.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { principalPlace } from '../../core/principals/principal-writes.ts';
import { saveReview, type FindingRecord } from '../../store/swarms/findings.ts';

/** Confirming seals every member in this one transaction. Needs the principal's exclusive lock. */
export async function closeFinding(
  tx: Transaction,
  finding: Pick<FindingRecord, 'id' | 'rootPrincipalId' | 'swarm'>,
  confirmed: boolean,
  note: string | null,
): Promise<Pick<FindingRecord, 'status' | 'review'>> {
  const { id, rootPrincipalId, swarm } = finding;
  const review = { reviewer: tx.author?.party.principal ?? null, note, reviewed_at: rfc3339(tx.now) };
  const closed = { status: confirmed ? 'confirmed' : 'dismissed', review } as const;
  saveReview(tx, { id, ...closed });
  tx.ledger.system(
    'finding.reviewed',
    { finding_id: id, confirmed, note },
    { about: principalPlace({ id: rootPrincipalId }) },
  );
  if (!confirmed) return closed;
  // Deepest first, so that each member is ended by a seal of its own and not only suspended by an ancestor's.
  const lineages = (await loadLineages(tx.sql, swarm.members)).sort(
    (a, b) => b.agents.length - a.agents.length,
  );
  for (const lineage of lineages.map((read) => tx.atOwnInstant(read))) {
    if (!standingOf(lineage).sealed)
      imposeEvent(tx, lineage, { kind: 'seal', reason: `A member of the swarm in finding ${id}.` });
  }
  return closed;
}
