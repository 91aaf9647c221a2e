import { containmentFailure } from '../authority/standing.ts';
import { policyRefusal } from '../authority/stored-policy.ts';
import { tierOf, toPoints, toUnits } from '../authority/trust.ts';
import { isCheckOf, worstOf } from '../decisions/coherence.ts';
import type { RuleAnswerer } from '../decisions/rule-answers.ts';
import { rfc3339 } from '../encoding/time.ts';
import type { JudgedText } from '../decisions/asked.ts';
import { intersect, type Scope } from '../scopes/algebra.ts';
import type { AgreementRecord } from '../wire/agreements.ts';
import type { CoherenceCheck } from '../wire/intents.ts';
import type { Policy } from '../wire/policy.ts';
import type { ForeignAgent, AdmissionRequest } from '../wire/presentations.ts';
import type { Refusal } from '../wire/refusal.ts';
import type { Rule, RuleMatch } from '../wire/rules.ts';
import type { Tier } from '../wire/vocabulary.ts';
import { agreedUntil, federationDenied, lapseOf, recognizes } from './agreement.ts';
import { weighEvidence, type Proven, type Receiver } from './evidence.ts';
import { confirmedAgent, type LookupOutcome } from './lookup.ts';
import { applyRulesToVisit } from './rules.ts';

export interface ReceivingZone extends Receiver {
  policy: Policy;
  /** With the zone that the summary names. */
  agreement: AgreementRecord | undefined;
}

/** The slow answers, fetched before the decision takes its lock. If one that it needs is missing, it denies. */
export interface Inquiries {
  /** The agent's purpose and instruction against each agreed purpose, as far as they were scored. */
  comparisons: readonly CoherenceCheck[];
  lookup?: LookupOutcome;
}

export interface Grant {
  scope: Scope;
  e_effective: number;
  tier: Tier;
  expires_at: string;
}

/** How far the decision got. */
interface Findings {
  agent: ForeignAgent | null;
  coherence: CoherenceCheck | null;
  matches: RuleMatch[];
}

export type PresentationDecision = Findings & ({ grant: Grant; refusal?: undefined } | { refusal: Refusal });

type Screened = (Proven & { agreement: AgreementRecord }) | { agent: ForeignAgent | null; refusal: Refusal };

const NO_AGREEMENT = federationDenied(
  'no_agreement',
  "This zone has no agreement with the summary's issuer. An admin can make one: POST /v1/federation/agreements.",
);

const INSTRUCTION_WITHHELD = outOfAgreement(
  'instruction_withheld',
  'The agreement limits purposes, and the agent has an instruction that it does not show. It can present again with "disclose_instruction": true.',
);

/** TA §11.4, steps 2 to 7: the receiving zone's own decision. */
export async function decidePresentation(
  request: AdmissionRequest,
  zone: ReceivingZone & { rules: readonly Rule[] },
  { comparisons, lookup }: Inquiries,
  answerCostly?: RuleAnswerer,
): Promise<PresentationDecision> {
  const screened = await screenPresentation(request, zone);
  if ('refusal' in screened) return { ...screened, coherence: null, matches: [] };
  const { agreement, until, links, stated } = screened;
  const { evidence } = agreement;

  const coherence =
    worstOf((stated ?? []).flatMap((one) => purposeCheck(one, agreement, comparisons) ?? [])) ?? null;
  const presented = { agent: screened.agent, coherence, matches: [] };
  if (coherence && coherence.result !== 'pass') return { ...presented, refusal: purposeRefusal(coherence) };

  const agent =
    evidence === 'live' ? await confirmedAgent(screened.agent, agreement, lookup) : screened.agent;
  if ('code' in agent) return { ...presented, refusal: agent };
  const misfitNow = misfit(agent, agreement);
  if (misfitNow) return { ...presented, agent, refusal: misfitNow };

  const agreed = grantOf(agent, agreement, zone.policy, until);
  const visit = { agent, evidence, links, stated, coherence, grant: agreed };
  const ruling = applyRulesToVisit(zone.rules, visit, answerCostly);
  const grant = { ...agreed, scope: ruling.scope };
  const refusal = ruling.refusal ?? shortfall(grant, request.scope);
  return { agent, coherence, matches: ruling.matches, ...(refusal ? { refusal } : { grant }) };
}

/** The checks that need neither a model nor the network. They run first, so that neither is spent on a refusal. */
export async function screenPresentation(request: AdmissionRequest, zone: ReceivingZone): Promise<Screened> {
  const { agreement } = zone;
  if (!agreement) return { agent: null, refusal: NO_AGREEMENT };
  const proven =
    policyRefusal(zone.policy) ??
    lapseOf(agreement, zone.now) ??
    (await weighEvidence(request, agreement, zone));
  if ('code' in proven) return { agent: null, refusal: proven };
  const isUnjudgeable = agreement.purposes !== null && !proven.stated;
  const refusal = misfit(proven.agent, agreement) ?? (isUnjudgeable ? INSTRUCTION_WITHHELD : undefined);
  return refusal ? { agent: proven.agent, refusal } : { ...proven, agreement };
}

/** Step 3c, or null where any purpose will do. The best fit counts, and no coherence mode waives it. */
function purposeCheck(
  stated: JudgedText,
  { purposes, min_similarity }: AgreementRecord,
  comparisons: readonly CoherenceCheck[],
): CoherenceCheck | null {
  if (purposes === null) return null;
  if (purposes.includes(stated.text))
    return { result: 'pass', similarity: 1, confidence: 1, evaluator: 'same_purpose' };
  // A score can be 1 for texts that differ.
  if (min_similarity === 1)
    return { result: 'fail', similarity: null, confidence: null, evaluator: 'same_purpose' };
  const current = comparisons.filter(
    (check) => isCheckOf(check, stated) && purposes.some((agreed) => agreed === check.parent_purpose),
  );
  const tightened = (check: CoherenceCheck): CoherenceCheck => {
    if (check.similarity !== null)
      return check.similarity < min_similarity ? { ...check, result: 'fail' } : check;
    // A judge gives no score, so its verdict cannot meet `min_similarity`.
    return check.result === 'pass' ? { ...check, result: 'uncertain', reason: 'no_evaluator' } : check;
  };
  const ranked = current.map(tightened).sort((a, b) => (b.similarity ?? 0) - (a.similarity ?? 0));
  const best = ranked.find(({ result }) => result === 'pass') ?? ranked[0];
  return best ?? { result: 'uncertain', similarity: null, confidence: null, evaluator: null };
}

/** Whether scoring the purpose against another of the agreed ones could still let it pass. */
export function needsComparison(
  stated: JudgedText,
  agreement: AgreementRecord,
  comparisons: readonly CoherenceCheck[],
): boolean {
  return agreement.min_similarity < 1 && !isPurposeAgreed(stated, agreement, comparisons);
}

export function isPurposeAgreed(
  stated: JudgedText,
  agreement: AgreementRecord,
  comparisons: readonly CoherenceCheck[],
): boolean {
  return (purposeCheck(stated, agreement, comparisons)?.result ?? 'pass') === 'pass';
}

function misfit(agent: ForeignAgent, agreement: AgreementRecord): Refusal | undefined {
  if (!recognizes(agreement, agent.root_principal)) {
    const detail = "The chain's root principal is not among the agreement's recognized_roots.";
    return federationDenied('unrecognized_root', detail);
  }
  if (intersect(agent.scope, agreement.scope).length === 0) {
    return outOfAgreement('no_common_scope', "The agreement allows none of the agent's scope.");
  }
  if (!agent.gate_required) return undefined;
  const detail =
    "The agent has terms that only its own zone's gate can enforce. Send one that is limited by scope alone.";
  return { code: 'GATE_REQUIRED', detail };
}

/** Nobody could review a presentation within its ten seconds, so a doubt is a denial. */
function purposeRefusal({ result, reason }: CoherenceCheck): Refusal {
  if (result === 'fail') {
    return outOfAgreement(
      'purpose_not_agreed',
      "The agent's purpose follows from none that the agreement allows.",
    );
  }
  const why =
    reason === 'no_evaluator'
      ? 'no coherence model could score it'
      : 'it is not clear that it follows from one';
  const detail = `The agent's purpose is none of the agreement's, and ${why}. An admin can add it word for word.`;
  return outOfAgreement(reason === 'no_evaluator' ? reason : 'purpose_uncertain', detail);
}

function outOfAgreement(reason: string, detail: string): Refusal {
  return { code: 'CHAIN_PURPOSE_OUT_OF_FEDERATION_SCOPE', reason, detail };
}

/** Step 6. The tier is this zone's, whatever the agent's is at home. */
function grantOf(agent: ForeignAgent, agreement: AgreementRecord, policy: Policy, until: number): Grant {
  const units = toUnits(agent.e_trust * agreement.trust_factor);
  return {
    scope: intersect(agent.scope, agreement.scope),
    e_effective: toPoints(units),
    tier: tierOf({ eBase: units, risk: 0 }, policy),
    expires_at: rfc3339(Math.min(until, agreedUntil(agreement))),
  };
}

function shortfall({ scope, tier, e_effective }: Grant, requested: Scope = []): Refusal | undefined {
  if (tier !== 'hibernation') return containmentFailure(requested, scope, 'what the agent gets in this zone');
  const detail = `After the trust factor the agent has ${e_effective}, which is hibernation in this zone.`;
  return federationDenied('trust_insufficient', detail);
}
