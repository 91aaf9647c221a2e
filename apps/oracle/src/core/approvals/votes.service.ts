import { Injectable } from '@nestjs/common';
import {
  ancestorRefusal,
  approvalSigningBytes,
  approvalStatusOf,
  isEligible,
  subjectOf,
  tally,
  verdictOnVeto,
} from '#protocol/authority';
import { rfc3339, type Approval, type ApprovalRecord, type Vote, type VoteRequest } from '#protocol/wire';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import { aboutTask } from '../lifecycle/task-tuples.ts';
import type { Caller } from '../access/caller.ts';
import { treeLock } from '../../store/sql/locks.ts';
import { Store } from '../../store/commit/store.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import {
  conflict,
  forbidden,
  invalid,
  notFound,
  refused,
  unauthenticated,
  type Problem,
} from '../../platform/http/problem.ts';
import { Examiner } from '../intents/examiner.ts';
import { readIntent } from '../../store/intents/intent-reads.ts';
import { settle } from '../lifecycle/intent-outcomes.ts';
import { verifyEncodedEd25519 } from '../../platform/crypto/ed25519.ts';
import { signEs256 } from '../../platform/crypto/es256.ts';
import { Vault } from '../../platform/crypto/vault.ts';
import { readPrincipal } from '../../store/principals/principal-record.ts';
import {
  listForApprover,
  readApproval,
  saveApproval,
  type ApprovalRow,
} from '../../store/approvals/approval-record.ts';
import { readPrincipalUris } from '../../store/approvals/voters.ts';
import { ApprovalsService, voterOf } from './approvals.service.ts';
import { passPlacesOn } from './queue-places.ts';
import { validVotes } from './valid-votes.ts';

/** An approval's status after a vote, and the refusal if the contract that it approved could not be bound. */
interface Settled {
  status: ApprovalRow['status'];
  problem?: Problem;
}

/** Takes approvers' votes on contracts and calls (GT §5, Invariant 1). */
@Injectable()
export class VotesService {
  constructor(
    private readonly store: Store,
    private readonly approvals: ApprovalsService,
    private readonly examiner: Examiner,
    private readonly vault: Vault,
  ) {}

  async vote(caller: Caller, id: string, request: VoteRequest): Promise<Approval> {
    const agent = subjectOf((await this.approvals.find(caller, id)).lineage);
    const locks = treeLock(agent, 'exclusive');
    const voted = await this.store.writeAgent({ locks, author: caller }, agent.id, async (tx, lineage) => {
      const row = await readApproval(tx.sql, id);
      if (!row) throw notFound('approval');
      const votes = await validVotes(tx.sql, row.record.votes);
      if (hasVoted(await namesOf(tx, caller), votes, request)) return { row, lineage };
      assertMayVote(caller, row, lineage);

      const vote = await this.voteOf(tx, caller, row.record, request);
      const record = { ...row.record, votes: [...votes, vote] };
      const status = tally(record.requirements, record.votes);
      const decision = {
        type: 'approval.decided',
        approval_id: id,
        approved: status === 'approved',
      } as const;
      const notice = status === 'pending' ? undefined : decision;
      const filed = { ...aboutTask(subjectOf(lineage)), intentId: record.proposal.intent_id, notice };
      tx.ledger.system('approval.voted', { approval_id: id, vote, note: request.note ?? null }, filed);

      const settles = status !== 'pending' && record.statement.purpose === 'activate_contract';
      const counted: ApprovalRow = { ...row, record, status };
      const settled: Settled = settles ? await this.settleIntent(tx, lineage, counted) : { status };
      const decided = { ...counted, status: settled.status };
      saveApproval(tx, decided);
      if (row.unlisted.includes(vote.approver)) listForApprover(tx, id, vote.approver);
      // A co-sponsor's vote frees no place. Otherwise agents could ask and veto for ever, notifying a stranger each time.
      if (status !== 'pending' && caller.kind === 'principal')
        await passPlacesOn(tx, id, agent.rootPrincipalId);
      return settled.problem ?? { row: decided, lineage };
    });
    return this.approvals.view(caller, voted);
  }

  /** Binds or denies the held intent. Time has passed since it was declared, so the deterministic checks run again. */
  private async settleIntent(
    tx: Transaction,
    lineage: AgentLineage,
    { id, status, record }: ApprovalRow,
  ): Promise<Settled> {
    const held = await readIntent(tx.sql, id);
    if (!held) throw notFound('intent');
    const isApproved = status === 'approved';
    const verdict = isApproved
      ? await this.examiner.reexamine(tx.sql, lineage, held)
      : verdictOnVeto(held.checks);
    tx.intents.change(id, settle(tx, lineage, held, verdict, { basis: 'approval', approval: record }));
    if (!isApproved) return { status };
    if (verdict.outcome === 'bound') return { status: 'used' };
    return { status: 'ended', problem: refused(verdict.refusal, { checks: verdict.checks, intent_id: id }) };
  }

  private async voteOf(
    tx: Transaction,
    caller: Caller,
    record: ApprovalRecord,
    request: VoteRequest,
  ): Promise<Vote> {
    const unsigned = { ...voterOf(caller), approve: request.approve, time: rfc3339(tx.now), signature: null };
    if (caller.kind === 'agent' || !request.approve) return unsigned;
    const { publicKey, approvalKey, disabled } = await readPrincipal(tx.sql, caller.id);
    // A lockdown may have committed while this request waited. Its vote must not be signed with the new key.
    if (disabled) throw unauthenticated('disabled', 'This principal has just been disabled.');
    const bytes = approvalSigningBytes(record.statement, unsigned.approver);
    if (request.signature === undefined) {
      const value = signEs256(this.vault.privateKey('approval', approvalKey), bytes);
      return {
        ...unsigned,
        signature: { algorithm: 'ES256', key: approvalKey.publicKey, key_custody: 'oracle', value },
      };
    }
    if (!publicKey || !verifyEncodedEd25519(publicKey, bytes, request.signature)) {
      const message =
        'does not verify under your registered public_key; sign the RFC 8785 bytes of `statement` with your URI added as `approver`';
      throw invalid({ path: 'signature', message });
    }
    return {
      ...unsigned,
      signature: { algorithm: 'Ed25519', key: publicKey, key_custody: 'self', value: request.signature },
    };
  }
}

/** A person has one vote, under whichever of their principals they cast it. */
async function namesOf({ sql }: Transaction, caller: Caller): Promise<string[]> {
  const sameAs = caller.kind === 'principal' ? caller.sameAs : [];
  return [voterOf(caller).approver, ...(await readPrincipalUris(sql, sameAs))];
}

/** The same vote again is a retry, and counts once. The opposite vote is a conflict. */
function hasVoted(names: readonly string[], votes: readonly Vote[], { approve }: VoteRequest): boolean {
  const earlier = votes.find(({ approver }) => names.includes(approver));
  if (earlier && earlier.approve !== approve) {
    throw conflict(
      'already_voted',
      'You have answered otherwise, and that stands. To stop the agent, revoke it.',
    );
  }
  return earlier !== undefined;
}

function assertMayVote(caller: Caller, { status: stored, record }: ApprovalRow, lineage: AgentLineage): void {
  if (!isEligible(record.requirements, voterOf(caller))) {
    throw forbidden('not_an_approver', 'You are not among the approvers that its requirements name.');
  }
  const status = approvalStatusOf(stored, record, lineage);
  if (status !== 'pending')
    throw conflict('not_pending', `The approval is ${status}, and takes no more answers.`);
  const refusal = ancestorRefusal(caller, lineage);
  if (refusal) throw refused(refusal);
}
