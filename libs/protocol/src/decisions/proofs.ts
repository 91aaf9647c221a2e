import { adminTermsOf } from '../authority/admin-terms.ts';
import { membersOf, type Lineage } from '../authority/lineage.ts';
import { authorizedUntil, containmentFailure, refusalToAct, type Standing } from '../authority/standing.ts';
import { layersOf } from '../authority/term-layers.ts';
import { eTrustOf, tierOf, toPoints } from '../authority/trust.ts';
import { secondsAfter, unixSeconds } from '../encoding/time.ts';
import type { Scope } from '../scopes/algebra.ts';
import { needsGate } from '../terms/combine.ts';
import { intentUri, provenanceUri } from '../wire/identifiers.ts';
import type { ProofClaims } from '../wire/proofs.ts';
import type { Refusal } from '../wire/refusal.ts';

/** What a trust proof says of an authorized agent. It ends no later than that authority is known to. */
export function agentClaims(
  standing: Standing,
  lineage: Lineage,
  zone: string,
): Pick<ProofClaims, 'sub' | 'iat' | 'exp' | 'ktp' | 'ta_extension'> {
  const { now, policy } = lineage;
  const { id, depth, trust, intentId } = standing.agent;
  return {
    sub: id,
    iat: unixSeconds(now),
    exp: unixSeconds(Math.min(secondsAfter(now, policy.proof_ttl_seconds), authorizedUntil(standing))),
    ktp: {
      e_base: toPoints(trust.eBase),
      e_trust: eTrustOf(trust),
      r: trust.risk,
      tier: tierOf(trust, policy),
      lineage: trust.lineage,
    },
    ta_extension: {
      provenance_ref: provenanceUri(zone, id),
      intent_id: intentUri(zone, intentId as string),
      depth,
      scope: standing.effective,
      gate_required: gateRequirement(lineage) !== undefined,
    },
  };
}

export interface PresentedProof {
  claims: ProofClaims;
  scope: Scope;
  audience: string | undefined;
  zone: string;
  now: number;
}

/** A proof names the agent and limits what it can ask for. Its authority is still read as it is now (TA §9.3). */
export function refusalOfProof(standing: Standing, presented: PresentedProof): Refusal | undefined {
  const { claims, scope, audience, zone, now } = presented;
  if (unixSeconds(now) >= claims.exp) return proofInvalid('expired', 'The proof has expired.');
  if (audience !== undefined && audience !== claims.aud) {
    return proofInvalid('wrong_audience', 'The proof was issued for another audience.');
  }
  const refusal = refusalToAct(standing, scope);
  if (refusal) return refusal;
  if (claims.ta_extension.intent_id !== intentUri(zone, standing.agent.intentId as string)) {
    return proofInvalid('superseded', 'The agent has declared a new intent since.');
  }
  return containmentFailure(scope, claims.ta_extension.scope, "the proof's scope");
}

const GATE_REQUIRED: Refusal = {
  code: 'GATE_REQUIRED',
  detail:
    'The agent has terms that only the gate enforces. Send its calls through a monitor: POST /v1/gate, or Monitor.run in the SDK.',
};

/** A check that sees no tool, arguments or cost must refuse an agent whose terms are about those. */
export function gateRequirement(lineage: Lineage): Refusal | undefined {
  const layers = [...adminTermsOf(lineage.principal), ...membersOf(lineage).flatMap(layersOf)];
  return layers.some(needsGate) ? GATE_REQUIRED : undefined;
}

/** The decision for every route that is asked about scope alone. */
export function refusalWithoutGate(standing: Standing, lineage: Lineage, scope: Scope): Refusal | undefined {
  return refusalToAct(standing, scope) ?? gateRequirement(lineage);
}

function proofInvalid(reason: string, what: string): Refusal {
  return { code: 'PROOF_INVALID', reason, detail: `${what} The agent can get a new one: POST /v1/proofs.` };
}

export const FORGED_PROOF = proofInvalid('invalid_signature', 'That is not a trust proof of this Oracle.');
