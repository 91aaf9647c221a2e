import { Injectable } from '@nestjs/common';
import {
  intentStatusOf,
  isDeniedByNow,
  settledBy,
  standingOf,
  subjectOf,
  verdictOnSiblingRejection,
  type FinalVerdict,
  type SiblingReview,
} from '#protocol/authority';
import type { Sql } from '../../platform/database/database.ts';
import { Store } from '../../store/commit/store.ts';
import type { Write } from '../../store/commit/writer.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { readLastReview, readWaitingIntents } from '../../store/intents/same-text.ts';
import type { IntentRecord } from '../../store/lineage/intent-record.ts';
import { lineagesById, type AgentLineage } from '../../store/lineage/lineages.ts';
import { settle } from '../lifecycle/intent-outcomes.ts';
import { Examiner } from './examiner.ts';

/** The rest of the tree waits while a batch is settled. */
const BATCH_SIZE = 20;

/** Carries a review over to the siblings that were already held for the same text. */
@Injectable()
export class WaitingSiblings {
  constructor(
    private readonly store: Store,
    private readonly examiner: Examiner,
  ) {}

  /** `write` holds the tree's exclusive lock. */
  async settle(write: Write, questionHash: string): Promise<void> {
    for (let after: number | undefined = 0; after !== undefined;) {
      const from: number = after;
      after = await this.store.write(write, (tx) => this.settleBatch(tx, questionHash, from));
    }
  }

  /** Returns the position that the next batch follows, or undefined at the end. */
  private async settleBatch(
    tx: Transaction,
    questionHash: string,
    after: number,
  ): Promise<number | undefined> {
    const [review, waiting] = await Promise.all([
      readLastReview(tx.sql, questionHash),
      readWaitingIntents(tx.sql, questionHash, after, BATCH_SIZE),
    ]);
    if (!review || waiting.length === 0) return undefined;
    const lineages = await lineagesById(
      tx.sql,
      waiting.map(({ agentId }) => agentId),
    );
    const batch = settledTogether(waiting, lineages);
    for (const held of batch) {
      const read = lineages.get(held.agentId);
      const lineage = read && tx.atOwnInstant(read);
      const verdict = lineage && (await this.verdictOn(tx.sql, lineage, held, review));
      if (verdict) tx.intents.change(held.id, settle(tx, lineage, held, verdict, { basis: 'review' }));
    }
    return batch.at(-1)?.position;
  }

  /** Undefined if the intent has ended, or needs a decision of its own. */
  private async verdictOn(
    sql: Sql,
    lineage: AgentLineage,
    held: IntentRecord,
    review: SiblingReview,
  ): Promise<FinalVerdict | undefined> {
    if (intentStatusOf(held.status, standingOf(lineage).status) !== 'pending') return undefined;
    if (review.agentId === held.agentId) return undefined;
    if (!review.approved) return verdictOnSiblingRejection(review, held.checks);
    if (isDeniedByNow(held.checks.purpose_coherence, lineage)) return undefined;
    if (await this.examiner.isHeldByRule(sql, lineage, held)) return undefined;
    return this.examiner.reexamine(sql, lineage, { ...held, checks: settledBy(review, held.checks) });
  }
}

/** An amendment can take authority from a sibling that its agent co-sponsors, so it is settled alone. */
function settledTogether(waiting: IntentRecord[], lineages: Map<string, AgentLineage>): IntentRecord[] {
  const amendment = waiting.findIndex(({ agentId }) => {
    const lineage = lineages.get(agentId);
    return lineage && subjectOf(lineage).intentId !== null;
  });
  return amendment < 0 ? waiting : waiting.slice(0, Math.max(amendment, 1));
}
