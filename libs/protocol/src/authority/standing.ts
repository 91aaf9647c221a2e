import { rfc3339 } from '../encoding/time.ts';
import { intersect, uncovered, type Scope } from '../scopes/algebra.ts';
import { unicodeFormNote } from '../scopes/unicode-forms.ts';
import type { Policy } from '../wire/policy.ts';
import type { Refusal } from '../wire/refusal.ts';
import { adminTermsOf, illegibleAdminTermsRefusal, setByAdmin } from './admin-terms.ts';
import { memberIn, membersOf, sponsorsOf, subjectOf, type AgentState, type Lineage } from './lineage.ts';
import { isDead, narrowedBy, statusOf, unfoldedNarrowings, type Status } from './status.ts';
import { policyRefusal } from './stored-policy.ts';
import { illegibleTermsRefusal, isMet } from './term-layers.ts';
import { isHibernating, mayDelegate, tierOf } from './trust.ts';

/** What an agent may do now, and why. */
export type Standing = Status & Powers;

interface Powers {
  agent: AgentState;
  /** The most that it could declare. */
  ceiling: Scope;
  /** Its bound intent's scope, after the narrowings forced on it. */
  approved: Scope;
  /** Empty unless it is authorized. */
  effective: Scope;
  /** Why check 3 fails (TA §10.3), if it does. */
  illegitimacy: Refusal | undefined;
  /** Set if the policy, or its terms or an ancestor's, cannot be read. */
  illegibility: Refusal | undefined;
  /** Why it is not authorized, if it is not. */
  refusal: Refusal | undefined;
  above: readonly Standing[];
}

/** The authority function. Spawn, declaration, proof, check, DCT and gate all take their answer from here. */
export function standingOf(lineage: Lineage): Standing {
  const { principal, now } = lineage;
  const standings = new Map<string, Standing>();
  const known = (id: string): Standing => memberIn(standings, id);
  for (const agent of membersOf(lineage)) {
    const sponsors = sponsorsOf(agent).map(known);
    const above = [...agent.path.slice(0, -1), ...agent.coAncestors].map(known);
    const events = above.flatMap((ancestor) => ancestor.agent.events);
    const offers = agent.depth > 0 ? sponsors.map(offerOf) : [principal.disabled ? [] : principal.grants];
    const status = statusOf(agent, events, sponsors, now);
    standings.set(agent.id, weigh(agent, status, { offers, sponsors, above }, lineage));
  }
  return known(subjectOf(lineage).id);
}

/** Why an agent can do nothing now. One that was narrowed to nothing is still active, and counts too. */
export function lackOfAuthority({ refusal, effective }: Standing): Refusal | undefined {
  if (refusal || effective.length > 0) return refusal;
  return {
    code: 'AGENT_NOT_AUTHORIZED',
    reason: 'no_effective_scope',
    detail: 'The agent has been narrowed to nothing. Declare again within its ceiling, or spawn a new one.',
  };
}

/** Whether the agent may act on all of `scope` now. */
export function refusalToAct(standing: Standing, scope: Scope): Refusal | undefined {
  // A model call has no scope, which would fit even an agent that has none left.
  if (scope.length === 0) return lackOfAuthority(standing);
  return standing.refusal ?? containmentFailure(scope, standing.effective, 'what the agent may do now');
}

export function containmentFailure(scope: Scope, limit: Scope, limitName: string): Refusal | undefined {
  const tokens = uncovered(scope, limit);
  if (tokens.length === 0) return undefined;
  return {
    code: 'SCOPE_CONTAINMENT_FAILURE',
    tokens,
    detail: `The tokens listed lie outside ${limitName}. Leave them out, or ask for a wider delegation.${unicodeFormNote(tokens, limit)}`,
  };
}

/** When authority runs out if nothing more is written: at expiry, or at an ancestor's grace deadline. */
export function authorizedUntil(standing: Standing): number {
  const deadlines = standing.above.map((ancestor) => ancestor.at ?? Infinity);
  return Math.min(standing.agent.expiresAt, ...deadlines);
}

export function stakeAvailable(agent: AgentState): number {
  return agent.trust.eBase - agent.bonded;
}

export function tierShortfall(parent: AgentState, policy: Policy): string {
  const [has, needs] = [tierOf(parent.trust, policy), policy.trust.min_delegation_tier];
  return `The parent's tier is ${has}, and delegating needs ${needs}. An admin can raise its trust.`;
}

interface Ancestry {
  /** What each sponsor, or a root's principal, has to pass on. */
  offers: readonly Scope[];
  sponsors: readonly Standing[];
  above: readonly Standing[];
}

function weigh(
  agent: AgentState,
  status: Status,
  ancestry: Ancestry,
  { policy, principal }: Lineage,
): Standing {
  const { offers, above } = ancestry;
  const ceiling = offers.reduce(intersect, capped(agent.authorityScope, agent));
  const approved = capped(agent.declaredScope ?? [], agent);
  const illegitimacy = illegitimacyBelow(ancestry, policy);
  const illegibility =
    policyRefusal(policy) ??
    illegibleAdminTermsRefusal(principal) ??
    above.find((ancestor) => ancestor.illegibility)?.illegibility ??
    illegibleTermsRefusal(agent);
  const refusal =
    illegitimacy ??
    (isDead(status.status) ? undefined : illegibility) ??
    ownRefusal(agent, status, policy) ??
    lackOfAdminApproval(agent, principal) ??
    lackOfApproval(agent, above);
  const effective = refusal ? [] : intersect(approved, ceiling);
  // The spread goes last, as in `statusOf`.
  return { agent, ceiling, approved, effective, illegitimacy, illegibility, refusal, above, ...status };
}

function offerOf({ status, approved, ceiling }: Standing): Scope {
  return isDead(status) ? [] : intersect(approved, ceiling);
}

/** If an ancestor has added a quorum since this agent's intent was bound, the agent must declare again. */
function lackOfApproval(agent: AgentState, above: readonly Standing[]): Refusal | undefined {
  const asks = ({ agent: { entryTerms, declaredTerms } }: Standing): boolean =>
    [...(entryTerms.approvals ?? []), ...(declaredTerms.approvals ?? [])].some(
      (quorum) => !isMet(quorum, agent.approvedBy),
    );
  const ancestor = above.find(asks)?.agent;
  if (!ancestor) return undefined;
  return {
    code: 'AGENT_NOT_AUTHORIZED',
    reason: 'redeclaration_required',
    term: 'approvals',
    depth: ancestor.depth,
    set_by: ancestor.id,
    detail: 'An ancestor now requires approvals that this intent lacks. Declare again, to ask for them.',
  };
}

function lackOfAdminApproval(agent: AgentState, principal: Lineage['principal']): Refusal | undefined {
  const quorums = adminTermsOf(principal).flatMap(({ approvals = [] }) => approvals);
  if (quorums.every((quorum) => isMet(quorum, agent.approvedBy))) return undefined;
  return {
    code: 'AGENT_NOT_AUTHORIZED',
    reason: 'redeclaration_required',
    ...setByAdmin(principal, 'approvals'),
    detail: 'An admin now requires approvals that this intent lacks. Declare again, to ask for them.',
  };
}

function capped(scope: Scope, agent: AgentState): Scope {
  const withinCap = agent.cap ? intersect(scope, agent.cap) : scope;
  // A narrowing of a principal's grants is stored once, on the principal, and caps each of its roots.
  return agent.depth === 0 ? narrowedBy(withinCap, unfoldedNarrowings(agent)) : withinCap;
}

function illegitimacyBelow({ sponsors, above }: Ancestry, policy: Policy): Refusal | undefined {
  const parents = sponsors.map((sponsor) => sponsor.agent);
  const failure = (reason: string, { depth }: AgentState, detail: string): Refusal => ({
    code: 'DELEGATION_LEGITIMACY_FAILURE',
    reason,
    depth,
    detail,
  });

  const fallen = above.find((ancestor) => !isLive(ancestor));
  if (fallen?.disputed) {
    const detail = `The task of the ancestor at depth ${fallen.agent.depth} is in dispute. Wait for that to be settled.`;
    return failure('parent_intent_not_bound', fallen.agent, detail);
  }
  if (fallen) {
    const detail = `The ancestor at depth ${fallen.agent.depth} has no bound intent: its status is ${fallen.status}. Stop, and ask a live agent to spawn a replacement.`;
    return failure('parent_intent_not_bound', fallen.agent, detail);
  }
  // An agent whose trust falls into hibernation is revoked. A change of policy can have that effect with no event,
  // so it is checked here.
  const dormant = above.find((ancestor) => isHibernating(ancestor.agent.trust, policy))?.agent;
  const untrusted = dormant ?? parents.find((parent) => !mayDelegate(parent.trust, policy));
  if (untrusted) return failure('parent_tier_insufficient', untrusted, tierShortfall(untrusted, policy));
  const overdrawn = parents.find((parent) => stakeAvailable(parent) < 0);
  if (overdrawn) {
    const detail = "The parent's bonds exceed its e_base. End some of its children, or raise its trust.";
    return failure('parent_stake_insufficient', overdrawn, detail);
  }
  return undefined;
}

/** Active, or in a grace period that a new declaration could still end. */
function isLive({ status, disputed, ceiling, illegitimacy }: Standing): boolean {
  if (status !== 'grace') return status === 'active';
  return !disputed && ceiling.length > 0 && illegitimacy?.reason !== 'parent_intent_not_bound';
}

function ownRefusal(
  agent: AgentState,
  { status, disputed, at }: Status,
  policy: Policy,
): Refusal | undefined {
  const refusal = (reason: string, detail: string): Refusal => ({
    code: 'AGENT_NOT_AUTHORIZED',
    reason,
    detail,
  });
  if (status === 'terminated') return refusal(status, 'The agent has ended or expired. Spawn a new one.');
  if (status === 'suspended') return refusal(status, 'The agent is suspended. A superior can reinstate it.');
  if (isHibernating(agent.trust, policy)) {
    return refusal('suspended', "The agent's trust is in hibernation. An admin can raise it.");
  }
  if (status === 'grace' && disputed) {
    const detail = `The task is in dispute. Declare an amended intent, and have the root principal or an admin approve it before ${rfc3339(at)}.`;
    return refusal('disputed', detail);
  }
  if (status === 'grace') {
    const detail = `The agent's ceiling was lowered. Declare again (POST /v1/intents) before ${rfc3339(at)}.`;
    return refusal('redeclaration_required', detail);
  }
  if (status === 'pending')
    return refusal('no_bound_intent', "The agent's intent awaits review or approval.");
  if (status === 'registered')
    return refusal('no_bound_intent', 'Declare an intent first: POST /v1/intents.');
  return undefined;
}
