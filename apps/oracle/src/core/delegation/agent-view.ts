import {
  coherenceModeOf,
  effectiveTerms,
  eTrustOf,
  marksOf,
  rootOf,
  stakeAvailable,
  standingOf,
  subjectOf,
  tierOf,
  toPoints,
} from '#protocol/authority';
import { provenanceUri, rfc3339, type Agent } from '#protocol/wire';
import type { IntentRecord } from '../../store/lineage/intent-record.ts';
import { intentView } from '../intents/intent-view.ts';
import { chainIdOf, parentIdOf, type AgentRecord } from '../../store/lineage/agent-record.ts';
import type { AgentLineage } from '../../store/lineage/lineages.ts';
import { versionOf } from '../../platform/http/versions.ts';

/** The intent that an agent's view shows. */
export function shownIntentId(agent: AgentRecord): string | null {
  return agent.intentId ?? agent.heldIntentId;
}

export function agentView(zone: string, lineage: AgentLineage, intent: IntentRecord | undefined): Agent {
  const agent = subjectOf(lineage);
  const standing = standingOf(lineage);
  const { status } = standing;
  const hasEnded = status === 'terminated';
  const provenance_ref = provenanceUri(zone, agent.id);
  const parentId = parentIdOf(agent);
  const marked_by = marksOf(lineage);
  return {
    id: agent.id,
    principal: agent.principal,
    chain_id: chainIdOf(agent),
    parent_id: parentId,
    root_principal: lineage.principal.uri,
    opened_by: rootOf(lineage).openedBy ?? null,
    depth: agent.depth,
    status,
    sealed: standing.sealed,
    disputed: standing.disputed,
    purpose: agent.purpose,
    instruction_hash: agent.instructionHash,
    authority_scope: agent.authorityScope,
    ceiling: standing.ceiling,
    effective_scope: standing.effective,
    terms: effectiveTerms(lineage),
    co_sponsors: [...agent.coSponsors],
    quarantine: agent.quarantine ?? false,
    marks: Object.keys(marked_by).sort(),
    marked_by,
    intent: intent ? intentView(zone, intent, standing) : null,
    held_intent_id: hasEnded || status === 'suspended' ? null : agent.heldIntentId,
    grace_deadline: standing.status === 'grace' ? rfc3339(standing.at) : null,
    max_depth: agent.maxDepth,
    coherence_mode: coherenceModeOf(lineage),
    key_custody: agent.custody,
    public_key: agent.custody === 'self' ? agent.publicKey : null,
    created_at: rfc3339(agent.createdAt),
    expires_at: rfc3339(agent.expiresAt),
    provenance_ref,
    entry_hash: agent.entryHash,
    trust: {
      e_base: toPoints(agent.trust.eBase),
      risk: agent.trust.risk,
      e_trust: eTrustOf(agent.trust),
      tier: tierOf(agent.trust, lineage.policy),
      lineage: agent.trust.lineage,
      stake_available: hasEnded ? 0 : toPoints(stakeAvailable(agent)),
    },
    bond:
      parentId === null
        ? null
        : {
            sponsor_id: parentId,
            stake: toPoints(agent.stake),
            status: hasEnded ? 'released' : 'bonded',
            provenance_ref,
          },
  };
}

/** An agent's trust is all that can be edited, so its work and its status leave its version as it is. */
export function agentVersion({ id, trust: { eBase, risk, lineage } }: AgentRecord): string {
  return versionOf({ id, eBase, risk, lineage });
}
