// The Oracle's decisions, as pure functions: who may do what now, and why not. Only this entry point loads CEL.
export {
  attestRefusal,
  observedCallsRefusal,
  settledCost,
  shortfallsOf,
  tupleRejected,
} from './actions/appraisal.ts';
export { budgetOf, countedCost, principalLimitsOf, unmeteredBy } from './actions/budget.ts';
export {
  chargesFor,
  personalCharges,
  inLockOrder,
  isOfAgent,
  isPersonal,
  meterKeyOf,
  meterHolderOf,
  personMetersIn,
  settlementsOf,
  type AgentMeter,
  type Charge,
  type Meter,
  type MeterReading,
  type Settlement,
} from './actions/charges.ts';
export { isOwn, withOwnTerms } from './decisions/principal-changes.ts';
export { fateOf, type Fate } from './decisions/outcomes.ts';
export { placeOfReason, type Repeat } from './decisions/repeats.ts';
export { withChanges, type ChangedPrincipal, type Changes } from './authority/changes.ts';
export { union } from './terms/merging.ts';
export {
  declaredAfterRaise,
  isBudgetSetter,
  isRaisedPast,
  raiseFaults,
  refusalToRaise,
  termsToPin,
  withRaise,
} from './actions/raises.ts';
export { withOnlyAdminTerms } from './authority/admin-terms.ts';
export {
  callOf,
  callRequirements,
  marksAt,
  mayNeedCallApproval,
  needsCallApproval,
  quorumsHolding,
  saltedCall,
  termsRefusal,
  type Call,
  type StatedCall,
} from './actions/call.ts';
export { notIndependent, ownChainRefusal, signerRefusal } from './actions/eligibility.ts';
export { gateRefusal, mayGate, type GateFacts } from './actions/gate.ts';
export { hashKeyRefusal, mayReadSalts } from './actions/hash-access.ts';
export { observedCallRefusal, observedCharges } from './actions/observing.ts';
export {
  countsRoots,
  effectsOf,
  onAgent,
  onlyBlocksDescendants,
  terminatesDescendants,
  type KindsWith,
} from './authority/event-effects.ts';
export { foldOf, hasEndedWithSubtree } from './authority/fold.ts';
export { standingsBefore } from './authority/history.ts';
export { isAffectedBy } from './authority/impact.ts';
export { alwaysFits, broughtBy, ifMarked, marksOf, marksToAdd, tooManyMarks } from './authority/marks.ts';
export { legible } from './authority/legible.ts';
export {
  intentStatusOf,
  LIFECYCLE,
  nextTaskState,
  taskStateOf,
  transitionOf,
} from './authority/lifecycle.ts';
export {
  lineageOf,
  membersOf,
  parentOf,
  rootOf,
  subjectOf,
  type AgentState,
  type AuthorityEvent,
  type Fold,
  type Lineage,
  type RootPrincipalState,
} from './authority/lineage.ts';
export {
  authorizedUntil,
  lackOfAuthority,
  refusalToAct,
  stakeAvailable,
  standingOf,
  type Standing,
} from './authority/standing.ts';
export { isDead } from './authority/status.ts';
export { readPolicy, unreadSettingsOf } from './authority/stored-policy.ts';
export { effectiveTerms, inheritedTerms, layersOf, termsToKeep } from './authority/term-layers.ts';
export {
  eTrustOf,
  isHibernating,
  newbornTrust,
  slashed,
  tierOf,
  toPoints,
  toUnits,
  withinTether,
  type Trust,
} from './authority/trust.ts';
export { CallConditions, conditionFault, conditionsFault } from './cel/conditions.ts';
export { CelBindings } from './cel/predicate.ts';
export { readStoredLink, verifyStoredChain, type StoredLink } from './chains/stored.ts';
export {
  ancestorRefusal,
  asAncestor,
  hasRole,
  isOwnerOf,
  isSelf,
  isSuperior,
  mayCheck,
  mayReadAgent,
  mayReadChain,
  mayReadIntents,
  mayReadSealed,
  mayReadTasks,
  OVERSEERS,
  type Actor,
} from './decisions/access.ts';
export {
  approvalSigningBytes,
  approvalStatusOf,
  approversByNamer,
  contractRequirements,
  coSponsorRequirements,
  isEligible,
  PLACES_IN_A_QUEUE,
  proposeApproval,
  tally,
} from './decisions/approvals.ts';
export { coAncestorsOf, coSponsorRefusal } from './decisions/co-sponsors.ts';
export { chainModeFault, coherenceModeOf, strictestMode } from './decisions/coherence-mode.ts';
export {
  COHERENCE_SKIPPED,
  coherenceQuestion,
  driftOf,
  followUpQuestion,
  isAsked,
  isCheckOf,
  judgeCoherence,
  SAME_TEXT,
  type CoherenceQuestion,
  type PurposeScore,
} from './decisions/coherence.ts';
export {
  defaultScope,
  MANDATE_VERDICT,
  screen,
  verdictOn,
  verdictOnApproval,
  verdictOnRejection,
  verdictOnVeto,
  type FinalVerdict,
  type Screening,
  type Verdict,
} from './decisions/declaration.ts';
export { heldLimitReached, refusedLimitReached, type UnacceptedFollowUps } from './decisions/follow-ups.ts';
export { UNKNOWN_TOKEN, VOID_TOKEN, type TokenClaims } from './decisions/monitor-tokens.ts';
export { toolNameFaults } from './decisions/named-tools.ts';
export {
  agentClaims,
  FORGED_PROOF,
  gateRequirement,
  refusalOfProof,
  refusalWithoutGate,
} from './decisions/proofs.ts';
export { isAskerOf, isDeniedByNow, reviewFault, thresholdsToKeep } from './decisions/reviews.ts';
export { answerRules, type RuleAnswerer, type RuleQuestion } from './decisions/rule-answers.ts';
export type { RuleAnswer } from './decisions/rule-texts.ts';
export {
  applyRules,
  applyRulesToHeld,
  ruleFault,
  weighRules,
  type RuleFacts,
  type RuleSubject,
  type Ruling,
} from './decisions/rules.ts';
export {
  asksSiblingsQuestion,
  isSettledAlike,
  questionHashOf,
  settledBy,
  verdictAfter,
  verdictOnSiblingRejection,
  type SiblingReview,
} from './decisions/same-text.ts';
export { isWithheld, refusalToRepeat, withheldAgent, withheldCascade } from './decisions/seals.ts';
export { refusalToOpen, refusalToSpawn, spawnDenied, stakeOf } from './decisions/spawn.ts';
export {
  capAfter,
  capLimitPassed,
  deadlineOf,
  delegatedTtl,
  earlierEnding,
  faultOfRenewalToken,
  isLockedDown,
  obstacleToReinstating,
  refusalToNarrowSelf,
  renewedExpiry,
  takesNothingAway,
  type Obstacle,
} from './decisions/supervision.ts';
export {
  currentTally,
  hasDoubled,
  nextCountAt,
  RECORDED_IN_FULL,
  TOO_MANY_HOLDS,
  withRefusal,
  type CountedEvent,
  type RefusalTally,
} from './decisions/tallies.ts';
export { AGREEMENT_DEFAULTS, agreementStatus, disclosureTo } from './federation/agreement.ts';
export {
  decidePresentation,
  isPurposeAgreed,
  needsComparison,
  screenPresentation,
  type Inquiries,
  type PresentationDecision,
  type ReceivingZone,
} from './federation/decision.ts';
export { LOOKUP_TYPE, lookupStatement, type LookupOutcome } from './federation/lookup.ts';
export { detached, pinnedKeys, signsPresentations } from './federation/peer-keys.ts';
export { claimedZone, SUMMARY_TYPE, summaryOf, summaryRefusal } from './federation/summary.ts';
export { isTampering } from './federation/tampering.ts';
export { isTenantIssuer, type Account } from './identity/accounts.ts';
export { assertionOf, predatesLockdown, type Assertion, type TokenUse } from './identity/claims.ts';
export {
  admits,
  entitlementOf,
  groupTermsOf,
  hasSameMapping,
  mappedGroups,
  membershipAfter,
  type Membership,
} from './identity/entitlement.ts';
export { groupClaimsIn, groupsClaimOf, type GroupSource } from './identity/groups.ts';
export { isSamePerson, principalIdsOf } from './identity/same-person.ts';
export { delegationClaims, liveScopeOf } from './oauth/access-tokens.ts';
export { formatScopeParameter, parseScopeParameter } from './oauth/scope-parameter.ts';
export { gapsIn, gatherRecords, type RecordSource } from './suggestions/gathering.ts';
export type { RULE_VARIABLES } from './decisions/rule-variables.ts';
export { Proposal } from './suggestions/proposal.ts';
export { EVERYONE, type CallToRecord, recordedCall } from './suggestions/recording.ts';
export { replay, type Replay } from './suggestions/replay.ts';
export { suggest, type SuggestedAgent, type Suggestion } from './suggestions/suggest.ts';
export { comparableHashes, tellingHashes, swarmBehind, type DataFlow } from './swarms/correlate.ts';
export { amendedTerms, bothTerms, pinnedTerms, termSetOf } from './terms/combine.ts';
export { illegibleIntentRefusal, legibleTerms } from './terms/stored.ts';
export { QUORUM_TERMS, TERM_NAMES, TERMS } from './terms/table.ts';
export { outcomeOfAttempt, retryAfterSecondsOf, type AttemptOutcome } from './webhooks/outcome.ts';
export {
  askedOf,
  comparedWith,
  entriesRead,
  textFailure,
  type Asked,
  type JudgedText,
  type Texts,
} from './decisions/asked.ts';
