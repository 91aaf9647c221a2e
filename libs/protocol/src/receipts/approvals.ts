// GT §5, Invariant 1.
import { approvalSigningBytes, tally } from '../decisions/approvals.ts';
import { digestOf } from '../encoding/canonical.ts';
import { decodeSignature } from '../signatures/encoding.ts';
import { verifySignature } from '../signatures/platform.ts';
import type { ApprovalRecord, ApprovalStatement, Requirement, Vote } from '../wire/approvals.ts';
import { isSame, type AnyRecord } from './bundle.ts';
import { demand } from './report.ts';

export interface Expectation {
  purpose: ApprovalStatement['purpose'];
  /** The members of the proposal that the record itself fixes. */
  proposal: Record<string, unknown>;
  /** Worked out from the terms, because the approval's own list might leave one out. */
  requirements: Requirement[];
  coSponsors: readonly string[];
}

export async function checkApproval(
  record: AnyRecord,
  approval: ApprovalRecord | null,
  expected: Expectation,
): Promise<void> {
  if (!approval)
    return demand(expected.requirements.length === 0, 'approval', record, 'lacks an approval that it needs');
  const { statement, proposal, requirements, votes } = approval;
  const isOfThis =
    statement.purpose === expected.purpose &&
    statement.audience === record.tuple.issuer &&
    statement.digest === digestOf(proposal) &&
    isSame(proposal, { ...proposal, ...expected.proposal });
  demand(isOfThis, 'approval', record, 'carries the approval of something else');
  const isInTime = Date.parse(record.tuple.time) < Date.parse(statement.expires_at);
  demand(isInTime, 'approval', record, 'uses an approval that had expired');
  for (const vote of votes) {
    const needsSignature = vote.approve && !expected.coSponsors.includes(vote.approver);
    const isSound = !needsSignature || (await isSigned(statement, vote));
    demand(isSound, 'approval', record, `counts a vote that ${vote.approver} did not sign`);
  }
  const outcome = tally([...requirements, ...expected.requirements], votes);
  demand(outcome === 'approved', 'approval', record, 'has too few approvers');
}

async function isSigned(statement: ApprovalStatement, { approver, signature }: Vote): Promise<boolean> {
  const bytes = signature && decodeSignature(signature.value);
  return !!bytes && verifySignature(signature.key, approvalSigningBytes(statement, approver), bytes);
}
