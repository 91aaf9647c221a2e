// What crosses the network: schemas, encodings, scopes and hashes, and what a client builds and signs.
// The SDK ships all that this file loads, so it may need no package that libs/sdk/package.json lacks.
export {
  childLink,
  childPrincipal,
  provenanceOf,
  rootLink,
  type Issuance,
  type Link,
  type Opener,
} from './chains/build.ts';
export { boundedText } from './encoding/bounded-text.ts';
export { canonicalBytes, canonicalJson, digestOf, sha256Hex } from './encoding/canonical.ts';
export { exactJson, parseExactJson } from './encoding/exact-json.ts';
export { isHex32, keyedHash, payloadDigest, payloadHash } from './encoding/keyed-hash.ts';
export { mapNonEmpty, withLast } from './encoding/non-empty.ts';
export { formatPath, JsonError, MAX_BODY_BYTES, parseStrictJson, textFault } from './encoding/strict-json.ts';
export { rfc3339, secondsAfter, unixSeconds } from './encoding/time.ts';
export { briefOf, childBrief, isSameBrief, signedBrief, type Brief } from './instructions/brief.ts';
export { purposeOf } from './instructions/purpose.ts';
export { effectOfCap, fits, intersect, stemsOf, uncovered, type Scope } from './scopes/algebra.ts';
export { escapeJoins, splitTokens } from './scopes/joins.ts';
export { MAX_SCOPE_TOKENS, MAX_TOKEN_LENGTH, tokenFault } from './scopes/token.ts';
export { unicodeFormNote } from './scopes/unicode-forms.ts';
export { athOf, DPOP_WINDOW_SECONDS, htuOf, verifyDpop } from './signatures/dpop.ts';
export { citationsOf, citesAll } from './tuples/citations.ts';
export { evidenceFor, signTuple, type Observation, type SubmittedContent } from './tuples/signing.ts';
export {
  AcceptedTuple,
  Action,
  ActionPage,
  ActionQuery,
  Citations,
  DctRequest,
  GateAnswer,
  GateRequest,
  GateResult,
  IssuedDct,
  ObservationRequest,
  ObservationResult,
  ObservedResult,
  type ActionDecision,
  type ActionFilter,
} from './wire/actions.ts';
export { AdminTerms, type BudgetPeriod } from './wire/admin-terms.ts';
export { printableName } from './encoding/printable.ts';
export { actionColumns, actionRow, type ActionRow } from './sheets/actions.ts';
export { csvOf, type Column } from './sheets/csv.ts';
export { sumOf, usageColumns } from './sheets/usage.ts';
export { Budget, PrincipalBudget, RaiseRequest, type Raise } from './wire/budgets.ts';
export { metersResemble, unmeteredOf } from './terms/meter-names.ts';
export {
  Agent,
  AgentPage,
  AgentQuery,
  AgentWithCredential,
  ChainRequest,
  ChangedAgent,
  EmptyRequest,
  PreparedSpawn,
  RenewRequest,
  SignedDraft,
  SpawnBody,
  SpawnedAgent,
  SpawnRequest,
  TrustPatch,
} from './wire/agents.ts';
export {
  Agreement,
  AgreementPage,
  AgreementPatch,
  AgreementQuery,
  AgreementRecord,
  AgreementRequest,
  PatchedAgreement,
  Evidence,
  PeerKey,
  type PeerKeys,
  type SubmittedJwks,
  type SubmittedKey,
} from './wire/agreements.ts';
export {
  Approval,
  ApprovalPage,
  ApprovalQuery,
  ApprovalRecord,
  ApprovalStatement,
  CallProposal,
  ContractProposal,
  Requirement,
  Vote,
  VoteRequest,
  type ApprovalStatus,
} from './wire/approvals.ts';
export {
  askedToken,
  DecisionPoint,
  Evaluation,
  EvaluationRequest,
  Evaluations,
  EvaluationsRequest,
  shortCircuited,
} from './wire/authzen.ts';
export { CalibrationRequest, CalibrationResult } from './wire/calibration.ts';
export {
  Cascade,
  CascadePage,
  CascadeQuery,
  LockdownRequest,
  NarrowRequest,
  ReinstateRequest,
  RevokeRequest,
  SealRequest,
} from './wire/cascades.ts';
export {
  ChainEntry,
  EntryContext,
  entrySigningBytes,
  Provenance,
  type UnsignedEntry,
} from './wire/chain-entry.ts';
export {
  Id,
  MAX_DEPTH,
  MAX_INSTRUCTION_LENGTH,
  MAX_PAGE_SIZE,
  PageQuery,
  RequestedScope,
  type Page,
} from './wire/fields.ts';
export {
  Finding,
  FindingPage,
  FindingQuery,
  FindingReview,
  ReviewedFinding,
  Swarm,
} from './wire/findings.ts';
export {
  ADAPTER_SUFFIX,
  agentNameOf,
  intentUri,
  oracleUri,
  provenanceUri,
  spawnedNameOf,
} from './wire/identifiers.ts';
export { DRY_RUN_SAMPLE_SIZE, Foreseen, Impact } from './wire/impact.ts';
export { Instruction, InstructionPage, InstructionRequest } from './wire/instructions.ts';
export { Party } from './wire/party.ts';
export {
  Checks,
  Intent,
  IntentPage,
  IntentQuery,
  IntentRequest,
  ReviewRequest,
  type Check,
  type CoherenceCheck,
  type Judgement,
  type Review,
  type Thresholds,
} from './wire/intents.ts';
export { isLoopback, providerAddressFault } from './wire/issuer-addresses.ts';
export {
  Issuer,
  IssuerPage,
  IssuerPatch,
  IssuerRemoval,
  IssuerRequest,
  PatchedIssuer,
  IssuerUrl,
  ProviderAddress,
  Session,
  SignInOptions,
  SignInRequest,
} from './wire/issuers.ts';
export { JWKS_CACHE_SECONDS, KEY_TRUST_SECONDS } from './wire/key-lifetimes.ts';
export {
  EcPublicKey,
  EdPublicKey,
  Jwks,
  KEY_PURPOSES,
  PublicJwk,
  type KeyPurpose,
  type KeyStatus,
} from './wire/keys.ts';
export { LedgerItem, LedgerPage, LedgerQuery } from './wire/ledger.ts';
export {
  CheckpointQuery,
  Compromise,
  CompromiseRequest,
  ConsistencyQuery,
  InclusionQuery,
  KeyHistory,
  KeyId,
  MAX_WITNESSES,
  MerkleProof,
  RotationRequest,
  SigningKey,
  SigningKeyPage,
} from './wire/log.ts';
export {
  Introspection,
  IntrospectionRequest,
  IssuedMonitorToken,
  MonitorTokenRequest,
} from './wire/monitor-tokens.ts';
export { Notice, NoticePosition, NoticeQuery } from './wire/notices.ts';
export {
  ACCESS_TOKEN,
  ACCESS_TOKEN_TYP,
  AccessTokenClaims,
  AuthorizationServer,
  IssuedToken,
  JWT,
  OAuthError,
  Revoked,
  TOKEN_EXCHANGE,
  TokenIntrospection,
  TokenQuery,
  TokenRequest,
} from './wire/oauth.ts';
export { DEFAULT_POLICY } from './wire/default-policy.ts';
export { patchedPolicy, PatchedPolicy, Policy, PolicyPatch } from './wire/policy.ts';
export {
  Admission,
  AdmissionRequest,
  ForeignAgent,
  Lookup,
  LookupRequest,
  PresentationRequest,
  Summary,
  ZonePresentation,
} from './wire/presentations.ts';
export { isSamePrincipalUri, principalTypeOf } from './wire/principal-uris.ts';
export {
  PatchedPrincipal,
  Principal,
  PrincipalPage,
  PrincipalPatch,
  PrincipalQuery,
  PrincipalRequest,
  PrincipalWithKey,
} from './wire/principals.ts';
export { ProblemDocument } from './wire/problem.ts';
export {
  CheckRequest,
  CheckResult,
  IssuedProof,
  ProofClaims,
  ProofRequest,
  TRUST_PROOF_TYPE,
} from './wire/proofs.ts';
export { Cover, Subject } from './wire/receipt-events.ts';
export {
  instructionsHash,
  MAX_RECEIPT_INSTRUCTION_BYTES,
  MAX_RECEIPT_RECORDS,
  MAX_RECEIPT_TUPLE_BYTES,
  Receipt,
  RECEIPT_FORMAT,
  RECEIPT_VERSION,
  recordsHash,
} from './wire/receipts.ts';
export type { Refusal } from './wire/refusal.ts';
export {
  MAX_RULES,
  Rule,
  RuleMatch,
  RuleName,
  RulePage,
  RuleRequest,
  RuleTrial,
  RuleTrialRequest,
} from './wire/rules.ts';
export { AgentSalt, HashKey, HashKeyRequest, Salts } from './wire/salts.ts';
export { SignIn } from './wire/sign-in.ts';
export { AttestTuple, DisputeTuple, EvidenceTuple, SubmittedTuple } from './wire/submitted-tuples.ts';
export { StatusChange, SYSTEM_EVENTS, type SystemDetails, type SystemEvent } from './wire/system-events.ts';
export {
  Destination,
  EXFILTRATION_WHEN,
  HOLD_EXFILTRATION,
  MARK,
  MARK_FORM,
  MarkedBy,
  MAX_INPUT_HASHES,
  MAX_MARKS,
  policiesHolding,
  PolicyName,
  PRIVATE,
  RecordedFlow,
  statedFlow,
  UNTRUSTED,
} from './wire/marks.ts';
export { isModelCall, MODEL_PREFIX } from './wire/model-calls.ts';
export { Task } from './wire/tasks.ts';
export {
  CALLS,
  Cost,
  EvidenceTerms,
  Meters,
  Terms,
  TermSet,
  ToolName,
  type CallQuorum,
  wholeCost,
  type Quorum,
} from './wire/terms.ts';
export { ChainQuery, TreeNode, TreeNodePage } from './wire/trees.ts';
export { TUPLE_ALGORITHM, TUPLE_SCHEMA_VERSION, tuplePreimage } from './wire/tuple-envelope.ts';
export {
  ActionDctTuple,
  CHAIN_TOKEN_FORMAT,
  ContractTuple,
  DctxTuple,
  DelegationDctTuple,
  isImposed,
  isTupleOf,
  SystemTuple,
  Tuple,
  type TupleContent,
  type TupleKind,
  type TupleOf,
} from './wire/tuples.ts';
export { Usage, UsagePage, UsageQuery } from './wire/usage.ts';
export type {
  AgentStatus,
  CascadeStatus,
  CoherenceMode,
  EventKind,
  IntentStatus,
  KeyCustody,
  LineageClass,
  PrincipalType,
  Role,
  Severity,
  TaskState,
  Tier,
  TransitionCause,
} from './wire/vocabulary.ts';
export { COHERENCE_MODES } from './wire/vocabulary.ts';
export {
  DEFAULT_WEBHOOK_EVENTS,
  typesMatching,
  UNNOTICED_TYPES,
  WebhookPayload,
  webhookPayloadOf,
} from './wire/webhook-payload.ts';
export {
  RedeliveryRequest,
  Webhook,
  WebhookDelivery,
  WebhookDeliveryPage,
  WebhookDeliveryQuery,
  WebhookPage,
  WebhookPatch,
  WebhookRequest,
  WebhookSecretRequest,
  WebhookWithSecret,
  type WebhookAttempt,
} from './wire/webhooks.ts';
