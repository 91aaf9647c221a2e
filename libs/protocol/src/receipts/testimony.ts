// What monitors and verifiers signed with their own keys: GT §5, Invariants 2, 6 and 7.
import {
  attestRefusal,
  observedCallsRefusal,
  shortfallsOf,
  type JudgedAction,
} from '../actions/appraisal.ts';
import { signerRefusal } from '../actions/eligibility.ts';
import { verifySignature } from '../signatures/platform.ts';
import { signatureFault } from '../tuples/signature.ts';
import type { Authority } from './authority.ts';
import { isSame, lastBefore, type AnyRecord, type Bundle, type RecordOf } from './bundle.ts';
import { monitorOf } from './calls.ts';
import { demand } from './report.ts';

type Submitted = RecordOf<'EVIDENCE' | 'ATTEST' | 'DISPUTE'>;

export async function checkTestimony({ bundle, graph }: Authority): Promise<void> {
  for (const record of [...bundle.all('EVIDENCE'), ...bundle.all('ATTEST'), ...bundle.all('DISPUTE')]) {
    await checkSigner(bundle, record, graph.root.entry.principal);
    const contract = bundle.cited(record, 'CONTRACT', record.data.contract_hash);
    const isBound = contract.agentId === record.agentId && contract.tuple.task_id === record.tuple.task_id;
    demand(isBound, 'link', record, "cites another task's contract");
  }
  for (const evidence of bundle.all('EVIDENCE')) checkEvidence(bundle, evidence);
  for (const attest of bundle.all('ATTEST')) checkVerdict(bundle, attest);
}

/** The Oracle's word on whose key signed a tuple, and on the roles that its owner had. */
function acceptanceOf(bundle: Bundle, record: AnyRecord): RecordOf<'tuple.accepted'> {
  const [acceptance] = bundle.following('tuple.accepted', record);
  demand(
    acceptance?.data.tuple_hash === record.digest,
    'eligibility',
    record,
    'has no record of whose key signed it',
  );
  return acceptance;
}

async function checkSigner(bundle: Bundle, record: Submitted, rootPrincipal: string): Promise<void> {
  const { tuple } = record;
  const acceptance = acceptanceOf(bundle, record);
  const { signer_key, signer_roles } = acceptance.data;
  const { actor } = acceptance.tuple.tuple_data;
  const signers = actor ? [{ principal: actor.principal, public_key: signer_key }] : [];
  const fault = await signatureFault(tuple, { oracleKeys: [], signers, verify: verifySignature });
  demand(!fault, 'signature', record, "is not signed by its issuer's registered key");
  const refusal = signerRefusal(tuple, { uri: tuple.issuer, roles: signer_roles }, rootPrincipal);
  demand(refusal?.code !== 'NOT_INDEPENDENT', 'independence', record, "is signed by the chain's own root");
  demand(!refusal, 'eligibility', record, `is signed by a principal that may not (${refusal?.reason})`);
}

function checkEvidence(bundle: Bundle, evidence: RecordOf<'EVIDENCE'>): void {
  const kind = evidence.data.dct_hash === null ? 'action.observed' : 'action.permitted';
  const gate = bundle.cited(evidence, kind, evidence.tuple.previous_hash);
  const bindings = ({ tuple, data }: typeof evidence | typeof gate): unknown[] => {
    const dctHash = 'dct_hash' in data ? data.dct_hash : null;
    return [tuple.task_id, tuple.intent_id, data.action_id ?? null, data.contract_hash ?? null, dctHash];
  };
  demand(isSame(bindings(evidence), bindings(gate)), 'link', evidence, 'does not agree with its gate record');
  demand(
    evidence.tuple.issuer === monitorOf(gate),
    'eligibility',
    evidence,
    'is not from the monitor that gated the call',
  );
}

function checkVerdict(bundle: Bundle, attest: RecordOf<'ATTEST'>): void {
  const { task_id, issuer, signature, previous_hash } = attest.tuple;
  const gates = bundle.inTask('action.permitted', task_id);
  const hasTakenPart =
    gates.some((gate) => monitorOf(gate) === issuer) ||
    bundle.inTask('EVIDENCE', task_id).some(({ tuple }) => tuple.signature.key_id === signature.key_id);
  demand(!hasTakenPart, 'independence', attest, 'judges calls that its signer gated or reported');

  const last = lastBefore(bundle.inTask('CONTRACT', task_id), attest)?.digest;
  demand(
    last === attest.data.contract_hash && last === previous_hash,
    'link',
    attest,
    "does not follow its task's last contract",
  );
  const state = bundle.stateBefore(task_id, attest);
  demand(state === 'EVIDENCE_READY', 'lifecycle', attest, `judges a task that was ${state}`);

  const observed = bundle.inTask('action.observed', task_id).filter(({ data }) => data.evidence_due_at);
  const vouches = observedCallsRefusal(attest.data.verdict, observed.length);
  demand(!vouches, 'lifecycle', attest, 'passes a task in which a call ran without a permit');

  const actions = gates.map((gate) => judged(bundle, gate, attest));
  const fault = bundle.hasAllCallsOf(task_id)
    ? attestRefusal(attest.data, state, actions)?.reason
    : partialFault(attest, actions);
  demand(!fault, 'lifecycle', attest, `is not borne out by the evidence (${fault})`);
}

/** What can be told of a verdict from some of its task's calls. */
function partialFault({ data }: RecordOf<'ATTEST'>, actions: readonly JudgedAction[]): string | undefined {
  if (data.verdict !== 'PASS') return undefined;
  const isCited = ({ evidenceHash }: JudgedAction): boolean =>
    evidenceHash !== null && (!Array.isArray(data.evidence) || data.evidence.includes(evidenceHash));
  if (!actions.every(isCited)) return 'evidence_incomplete';
  const isMet =
    actions.every(({ shortfalls }) => shortfalls.length === 0) &&
    data.checks.every(({ result }) => result === 'pass');
  return isMet ? undefined : 'requirements_unmet';
}

function judged(bundle: Bundle, gate: RecordOf<'action.permitted'>, attest: AnyRecord): JudgedAction {
  const evidence = lastBefore(bundle.following('EVIDENCE', gate), attest);
  if (!evidence) return { evidenceHash: null, shortfalls: [] };
  const seconds =
    (Date.parse(acceptanceOf(bundle, evidence).tuple.time) - Date.parse(gate.tuple.time)) / 1000;
  return {
    evidenceHash: evidence.digest,
    shortfalls: shortfallsOf(evidence.data, gate.data.evidence_terms, seconds),
  };
}
