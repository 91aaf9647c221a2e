import type { Lineage } from '../authority/lineage.ts';
import { tooManyMarks } from '../authority/marks.ts';
import type { Standing } from '../authority/standing.ts';
import { refusalOfToken, type TokenClaims } from '../decisions/monitor-tokens.ts';
import { refusalOfProof } from '../decisions/proofs.ts';
import type { Person } from '../identity/same-person.ts';
import type { Scope } from '../scopes/algebra.ts';
import type { ProofClaims } from '../wire/proofs.ts';
import type { Refusal } from '../wire/refusal.ts';
import type { ActionDctTuple } from '../wire/tuples.ts';
import { budgetRefusal } from './budget.ts';
import type { Charge, MeterReading } from './charges.ts';
import { termsRefusal, type Call } from './call.ts';
import { DCT_REPLAYED, dctInvalid, dctRefusal } from './dct.ts';
import { ownChainRefusal } from './eligibility.ts';

/** What a monitor states, and what the store knows of it. */
export interface GateFacts {
  zone: string;
  /** Of the lineage that the call is judged by. */
  standing: Standing;
  monitor: string;
  monitorPrincipal: Person;
  claims: ProofClaims | TokenClaims;
  call: Call;
  /** The marks that the call would give its agent. */
  gains: readonly string[];
  /** Null if the agent has no current contract, so that no DCT is valid. */
  contractHash: string | null;
  /** Undefined if none came with the call; null if what came is not the Oracle's. */
  dct: ActionDctTuple | null | undefined;
  dctWasSpent: boolean;
  charges: readonly Charge[];
  readings: readonly MeterReading[];
}

/** The gate's decision (GT §5, Invariants 1 to 5), all but the approval of a single call. */
export function gateRefusal(lineage: Lineage, facts: GateFacts): Refusal | undefined {
  const { call } = facts;
  const ownChain = ownChainRefusal(facts.monitorPrincipal, lineage);
  if (ownChain) return ownChain;
  // Checked before the agent's authority, because the monitor must learn that the call may already have run.
  if (facts.dctWasSpent) return DCT_REPLAYED;
  const proofRefusal = refusalOfClaims(facts, call.scope, lineage.now);
  if (proofRefusal && proofRefusal.code !== 'SCOPE_CONTAINMENT_FAILURE') return proofRefusal;
  return (
    presentedDctRefusal(lineage, facts) ??
    proofRefusal ??
    termsRefusal(lineage, call) ??
    tooManyMarks(lineage, facts.gains) ??
    budgetRefusal(lineage, facts.charges, facts.readings)
  );
}

/** Whether this monitor may gate any call of the agent now. */
export function mayGate(lineage: Lineage, facts: GateFacts): boolean {
  return !ownChainRefusal(facts.monitorPrincipal, lineage) && !refusalOfClaims(facts, [], lineage.now);
}

/** Whether the proof or token is good, and its agent may act on `scope`. */
export function refusalOfClaims(
  { zone, standing, monitor, claims }: GateFacts,
  scope: Scope,
  now: number,
): Refusal | undefined {
  return 'isVoid' in claims
    ? refusalOfToken(standing, claims, scope)
    : refusalOfProof(standing, { claims, scope, audience: monitor, zone, now });
}

function presentedDctRefusal({ now }: Lineage, facts: GateFacts): Refusal | undefined {
  const { dct, call, claims, contractHash, monitor } = facts;
  if (dct === null) return dctInvalid('invalid_signature', 'is not an action DCT as this Oracle signed it');
  return dct && dctRefusal(dct, { call, agentId: claims.sub, contractHash, monitor, now });
}
