import { randomUUID, verify } from 'node:crypto';
import { authorizedUntil, subjectOf, type Call, type Standing } from '#protocol/authority';
import { isTupleSignedBy } from '#protocol/verify';
import { ActionDctTuple, canonicalJson, rfc3339, secondsAfter } from '#protocol/wire';
import { chainIdOf, asBound } from '../../../store/lineage/agent-record.ts';
import type { AgentLineage } from '../../../store/lineage/lineages.ts';
import type { Transaction } from '../../../store/commit/transaction.ts';
import type { Keyring } from '../../../store/zone/keyring.ts';

const DEFAULT_DCT_SECONDS = 60;

export interface SignedDct {
  tuple: ActionDctTuple;
  digest: string;
}

interface Grant {
  audience: string;
  /** The agent's. No DCT outlives its authority. */
  standing: Standing;
  ttlSeconds?: number | undefined;
}

export function issueActionDct(
  tx: Transaction,
  lineage: AgentLineage,
  { tool, scope, arguments_hash }: Call,
  { audience, standing, ttlSeconds = DEFAULT_DCT_SECONDS }: Grant,
): SignedDct {
  const agent = subjectOf(lineage);
  const contract_hash = asBound(agent).task.contract.digest;
  const expiresAt = Math.min(secondsAfter(tx.now, ttlSeconds), authorizedUntil(standing));
  const tuple_data: ActionDctTuple['tuple_data'] = {
    kind: 'action',
    chain_id: chainIdOf(agent),
    agent_id: agent.id,
    subject: agent.principal,
    contract_hash,
    nonce: randomUUID(),
    audience,
    not_before: rfc3339(tx.now),
    expires_at: rfc3339(expiresAt),
    tool,
    scope,
    arguments_hash,
  };
  const envelope = { task_id: agent.task.id, intent_id: agent.intentId, previous_hash: contract_hash };
  return tx.ledger.append({ tuple_type: 'DCT', ...envelope, tuple_data }, agent);
}

/** Returns undefined unless it is an action DCT, exactly as this Oracle signed it. */
export function authenticDct(keyring: Keyring, presented: unknown): ActionDctTuple | undefined {
  const dct = ActionDctTuple.safeParse(presented).data;
  if (!dct || canonicalJson(dct) !== canonicalJson(presented)) return undefined;
  const key = keyring.find('tuple', dct.signature.key_id);
  const isSigned =
    key &&
    isTupleSignedBy(dct, key.publicKey, (publicKey, message, signature) =>
      verify(null, message, publicKey, signature),
    );
  return isSigned ? dct : undefined;
}
