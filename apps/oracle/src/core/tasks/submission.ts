import type { EdPublicKey, SubmittedTuple, SystemDetails } from '#protocol/wire';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import type { Transaction } from '../../store/commit/transaction.ts';
import type { NoticeContent } from '../../store/commit/ledger-writes.ts';
import type { ActionRecord } from '../../store/gate/action-record.ts';
import type { PrincipalRecord } from '../../store/principals/principal-record.ts';

/** A submitted tuple whose signature and signer have been checked. The checks of its class come next. */
export interface Submission<Signed extends SubmittedTuple> {
  tx: Transaction;
  lineage: AgentLineage;
  tuple: Signed;
  digest: string;
  signer: PrincipalRecord;
  signerKey: EdPublicKey;
  /** For evidence: the action that it names, if there is one. */
  action: ActionRecord | undefined;
  /** The hash key of the agent's root principal. */
  hashKey: string;
  /** Appends the tuple to the ledger, followed by a `tuple.accepted` record of whose key signed it. */
  record(
    findings?: Pick<SystemDetails<'tuple.accepted'>, 'settled' | 'shortfalls'>,
    notice?: NoticeContent,
  ): void;
}
