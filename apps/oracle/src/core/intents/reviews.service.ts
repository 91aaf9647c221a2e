import { Injectable } from '@nestjs/common';
import {
  intentStatusOf,
  isOwnerOf,
  isSettledAlike,
  isWithheld,
  mayReadIntents,
  reviewFault,
  rootOf,
  standingOf,
  subjectOf,
  verdictOnRejection,
} from '#protocol/authority';
import { rfc3339, type Intent, type Review, type ReviewRequest, type SignIn } from '#protocol/wire';
import { Database, type Sql } from '../../platform/database/database.ts';
import { conflict, forbidden, notFound, refused } from '../../platform/http/problem.ts';
import { Store } from '../../store/commit/store.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import { whenReady } from '../../store/commit/unready.ts';
import { findIntent, readIntent } from '../../store/intents/intent-reads.ts';
import { readOpeningSignIn } from '../../store/ledger/tuple-reads.ts';
import type { IntentRecord } from '../../store/lineage/intent-record.ts';
import { loadLineage, type AgentLineage } from '../../store/lineage/lineages.ts';
import { treeLock } from '../../store/sql/locks.ts';
import { Zone } from '../../store/zone/zone.ts';
import type { PrincipalCaller } from '../access/caller.ts';
import { isFollowUp, settleFollowUp } from '../lifecycle/follow-up-outcomes.ts';
import { settle } from '../lifecycle/intent-outcomes.ts';
import { aboutTask } from '../lifecycle/task-tuples.ts';
import { Examiner } from './examiner.ts';
import { intentView } from './intent-view.ts';
import { intentWithText } from './shown-texts.ts';
import { WaitingSiblings } from './waiting-siblings.ts';

/** A person's decision on a held intent. */
@Injectable()
export class ReviewsService {
  constructor(
    private readonly store: Store,
    private readonly database: Database,
    private readonly examiner: Examiner,
    private readonly siblings: WaitingSiblings,
    private readonly zone: Zone,
  ) {}

  async review(caller: PrincipalCaller, id: string, request: ReviewRequest): Promise<Intent> {
    const seen = await findIntent(this.database.prisma, id);
    const before = seen && (await loadLineage(this.database.sql, seen.agentId));
    if (!before || !mayReadIntents(caller, before)) throw notFound('intent');
    // A script that works through the queue comes to siblings that its first decision has settled.
    if (isSettledAlike(seen, request.approve) && !isWithheld(caller, before)) {
      await whenReady(() => this.assertMayDecide(this.database.sql, caller, before, seen, request));
      return intentWithText(this.database.sql, intentView(this.zone.name, seen, standingOf(before)));
    }
    const write = { locks: treeLock(subjectOf(before), 'exclusive'), author: caller };
    const { intent, verdict, questionHash } = await this.store.writeAgent(
      write,
      seen.agentId,
      async (tx, lineage) => {
        const held = await readHeldIntent(tx.sql, lineage, id);
        await this.assertMayDecide(tx.sql, caller, lineage, held, request);
        const review = recordReview(tx, lineage, id, caller, request);
        const decided = request.approve
          ? await this.examiner.reexamine(tx.sql, lineage, held)
          : verdictOnRejection(held.checks, held.objection?.code === 'NORMATIVE_REVIEW_REQUIRED');
        const settled = isFollowUp(held)
          ? await settleFollowUp(tx, lineage, held, decided)
          : settle(tx, lineage, held, decided, { basis: 'review' });
        const outcome = { ...settled, review };
        tx.intents.change(id, outcome);
        const view = intentView(tx.zone, { ...held, ...outcome }, standingOf(lineage));
        return { verdict: decided, intent: view, questionHash: held.questionHash };
      },
    );
    // A crash here leaves siblings held. Deciding any one of them settles the rest.
    if (questionHash) await this.siblings.settle(write, questionHash);
    if (request.approve && verdict.outcome === 'denied') {
      throw refused(verdict.refusal, { checks: verdict.checks, intent_id: id });
    }
    return intentWithText(this.database.sql, intent);
  }

  private async assertMayDecide(
    sql: Sql,
    caller: PrincipalCaller,
    lineage: AgentLineage,
    held: IntentRecord,
    { approve }: ReviewRequest,
  ): Promise<void> {
    const [isHeldByRule, delegatedSignIn] = await Promise.all([
      this.examiner.isHeldByRule(sql, lineage, held),
      readDelegatedSignIn(sql, lineage),
    ]);
    const coherence = held.checks.purpose_coherence;
    const fault = reviewFault(caller, {
      lineage,
      approve,
      coherence,
      isHeldByRule,
      delegatedSignIn,
      givenBy: held.givenBy,
    });
    if (fault) throw forbidden(fault.reason, fault.detail);
  }
}

async function readHeldIntent(sql: Sql, lineage: AgentLineage, id: string): Promise<IntentRecord> {
  const held = await readIntent(sql, id);
  if (!held) throw notFound('intent');
  const status = intentStatusOf(held.status, standingOf(lineage).status);
  if (status !== 'pending') {
    throw conflict('not_pending', `The intent is ${status}, and needs no review. Reload the queue.`);
  }
  if (held.objection?.code === 'APPROVAL_REQUIRED') {
    throw conflict(
      'awaits_approval',
      `The intent awaits its approvers, not a review: POST /v1/approvals/${id}.`,
    );
  }
  return held;
}

async function readDelegatedSignIn(sql: Sql, lineage: AgentLineage): Promise<SignIn | undefined> {
  const { openedBy, originTupleId } = rootOf(lineage);
  if (!openedBy) return undefined;
  return readOpeningSignIn(sql, originTupleId);
}

function recordReview(
  tx: Transaction,
  lineage: AgentLineage,
  intentId: string,
  reviewer: PrincipalCaller,
  { approve, note }: ReviewRequest,
): Review {
  const details = {
    approved: approve,
    note: note ?? null,
    ...(isOwnerOf(reviewer, lineage) && { own_chain: true as const }),
  };
  tx.ledger.system('intent.reviewed', details, { ...aboutTask(subjectOf(lineage)), intentId });
  return { ...details, reviewer: reviewer.party.principal, reviewed_at: rfc3339(tx.now) };
}
