import { withOnlyAdminTerms } from '../authority/admin-terms.ts';
import type { Lineage } from '../authority/lineage.ts';
import { tooManyMarks } from '../authority/marks.ts';
import type { Standing } from '../authority/standing.ts';
import { intersect, uncovered, type Scope } from '../scopes/algebra.ts';
import type { Refusal } from '../wire/refusal.ts';
import { budgetRefusal } from './budget.ts';
import { termsRefusal } from './call.ts';
import { isPersonal, type Charge } from './charges.ts';
import { DCT_REPLAYED } from './dct.ts';
import { ownChainRefusal } from './eligibility.ts';
import { refusalOfClaims, type GateFacts } from './gate.ts';

/**
 * What stops a call even though it is only observed: lost authority, an admin's terms, and marks that cannot be
 * kept. Each ground is tested by itself, and not picked from `gateRefusal`, whose first refusal could hide a graver one.
 */
export function observedCallRefusal(lineage: Lineage, facts: GateFacts): Refusal | undefined {
  return (
    ownChainRefusal(facts.monitorPrincipal, lineage) ??
    (facts.dctWasSpent ? DCT_REPLAYED : undefined) ??
    // With no scope, this asks only whether the proof is good and the agent has any authority.
    refusalOfClaims(facts, [], lineage.now) ??
    withdrawnScopeRefusal(facts.standing, facts.call.scope) ??
    termsRefusal(withOnlyAdminTerms(lineage), facts.call) ??
    tooManyMarks(lineage, facts.gains) ??
    budgetRefusal(lineage, observedCharges(facts.charges), facts.readings)
  );
}

/** An observed call counts on every meter, and only an admin's limits hold it back. */
export function observedCharges(charges: readonly Charge[]): Charge[] {
  return charges.map((charge) => (isPersonal(charge) ? charge : { ...charge, limit: null }));
}

/** Refuses a call that touches anything which the agent or an ancestor was delegated, and has lost since. */
function withdrawnScopeRefusal(standing: Standing, scope: Scope): Refusal | undefined {
  const lost = [...standing.above, standing].flatMap(({ agent, ceiling }) =>
    uncovered(intersect(scope, agent.authorityScope), ceiling),
  );
  if (lost.length === 0) return undefined;
  return {
    code: 'SCOPE_CONTAINMENT_FAILURE',
    reason: 'scope_withdrawn',
    tokens: [...new Set(lost)],
    detail:
      'The tokens listed were taken from the agent or an ancestor, so even an observed call may not touch them. Leave them out, or ask for a new delegation.',
  };
}
