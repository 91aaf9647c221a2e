import type { Lineage } from '../authority/lineage.ts';
import { isSamePerson, type Person } from '../identity/same-person.ts';
import type { CoherenceCheck, Thresholds } from '../wire/intents.ts';
import type { Party } from '../wire/party.ts';
import type { SignIn } from '../wire/sign-in.ts';
import { hasRole, isOwnerOf, isRootPrincipal, type Actor } from './access.ts';
import { coherenceModeOf } from './coherence-mode.ts';
import type { Verdict } from './declaration.ts';

export type Reviewer = Actor & Person & { signIn?: SignIn };

/** A held intent, and what someone wants to do with it. */
export interface ReviewCase {
  lineage: Lineage;
  approve: boolean;
  coherence: CoherenceCheck;
  /** A rule held it, or would if it were declared now. */
  isHeldByRule: boolean;
  /** The person's sign-in with which a delegate opened the chain, if one did. */
  delegatedSignIn: SignIn | undefined;
  /** Who gave it, if it is a follow-up. */
  givenBy?: Party | null;
}

export interface ReviewFault {
  reason: 'not_a_reviewer' | 'own_intent' | 'shared_token';
  detail: string;
}

/** Why this caller may not decide the held intent, or nothing if they may. */
export function reviewFault(reviewer: Reviewer, held: ReviewCase): ReviewFault | undefined {
  if (!hasRole(reviewer, 'reviewer', 'admin')) return faultWithoutRole(reviewer, held);
  if (!held.approve || !held.isHeldByRule) return undefined;
  if (isOwnerOf(reviewer, held.lineage)) return HELD_BY_RULE;
  return held.givenBy?.kind === 'principal' && isSamePerson(reviewer, held.givenBy.id)
    ? OWN_FOLLOW_UP
    : undefined;
}

/** Whether the caller declared the intent, or gave it as a follow-up. Nobody else may withdraw it. */
export function isAskerOf(
  caller: Pick<Party, 'kind' | 'id'>,
  intent: { agentId: string; givenBy: Party | null },
): boolean {
  const { kind, id } = intent.givenBy ?? { kind: 'agent', id: intent.agentId };
  return caller.kind === kind && caller.id === id;
}

/** Whether check 2 failed it, and the mode that turned the failure into a hold has since become `enforce`. */
export function isDeniedByNow({ result }: CoherenceCheck, lineage: Lineage): boolean {
  return result === 'fail' && coherenceModeOf(lineage) === 'enforce';
}

/** What a score was measured against, if a person may come to ask. The policy may have changed by then. */
export function thresholdsToKeep({ outcome, checks }: Verdict, { policy }: Lineage): Thresholds | null {
  const { result, similarity } = checks.purpose_coherence;
  if (similarity === null || (outcome === 'bound' && result === 'pass')) return null;
  const { threshold, min_confidence } = policy.coherence;
  return { threshold, min_confidence };
}

/** A person knows their own purpose, so they answer check 2 in their own chains. A role's key is a program's. */
function faultWithoutRole(reviewer: Reviewer, held: ReviewCase): ReviewFault | undefined {
  const { lineage } = held;
  if (!isRootPrincipal(reviewer, lineage) || lineage.principal.type !== 'human') return NOT_A_REVIEWER;
  if (mayBeHeldByService(reviewer.signIn, held.delegatedSignIn)) return SHARED_TOKEN;
  if (held.isHeldByRule) return HELD_BY_RULE;
  return held.approve && isDeniedByNow(held.coherence, lineage) ? DENIED_BY_NOW : undefined;
}

/** A delegate that was handed one token that authenticates the person may get others from the same client. */
function mayBeHeldByService(signIn: SignIn | undefined, delegated: SignIn | undefined): boolean {
  if (signIn?.method !== 'bearer_token') return false;
  const isFromSameClient = delegated?.issuer === signIn.issuer && delegated.client_id === signIn.client_id;
  return signIn.shared === true || (isFromSameClient && delegated.shared === true);
}

const NOT_A_REVIEWER: ReviewFault = {
  reason: 'not_a_reviewer',
  detail: 'This needs a reviewer, an admin, or the person whose chain it is.',
};

const SHARED_TOKEN: ReviewFault = {
  reason: 'shared_token',
  detail:
    'A service that acts for you could hold this token too. Sign in to the console, and decide it there.',
};

const HELD_BY_RULE: ReviewFault = {
  reason: 'own_intent',
  detail:
    'A rule holds this intent, and the agent is your own, so another reviewer or admin must approve it.',
};

const OWN_FOLLOW_UP: ReviewFault = {
  reason: 'own_intent',
  detail: 'A rule holds this follow-up, and you gave it, so another reviewer or admin must approve it.',
};

const DENIED_BY_NOW: ReviewFault = {
  reason: 'own_intent',
  detail:
    'This intent failed check 2, and its chain is now in the mode "enforce", so a reviewer must approve it.',
};
