import { digestOf } from '../encoding/canonical.ts';
import type { Refusal } from '../wire/refusal.ts';
import type { AttestTuple, EvidenceTuple } from '../wire/submitted-tuples.ts';
import { wholeCost, type EvidenceTerms, type Meters } from '../wire/terms.ts';
import type { TaskState } from '../wire/vocabulary.ts';

type Evidence = EvidenceTuple['tuple_data'];

/** A permitted action, as far as a verdict depends on it. */
export interface JudgedAction {
  /** Null until its evidence arrives. */
  evidenceHash: string | null;
  shortfalls: readonly string[];
}

/** The evidence requirements that one piece of evidence misses. */
export function shortfallsOf(evidence: Evidence, terms: EvidenceTerms, secondsAfterGate: number): string[] {
  const misses: Record<keyof EvidenceTerms, boolean | undefined> = {
    success: terms.success && (evidence.outcome === 'error' || evidence.outcome === 'unknown'),
    result_hash: terms.result_hash && evidence.outcome !== 'not_executed' && evidence.result_hash === null,
    boundaries: terms.boundaries && !terms.boundaries.includes(evidence.boundary),
    within_seconds: secondsAfterGate > (terms.within_seconds ?? Infinity),
  };
  return Object.entries(misses).flatMap(([term, isMissed]) => (isMissed ? [term] : []));
}

/** A meter that the evidence leaves out stays at what was reserved, unless nothing was run. */
export function settledCost(reserved: Meters, { outcome, cost }: Pick<Evidence, 'outcome' | 'cost'>): Meters {
  const kept = Object.entries(reserved).map(([meter, amount]) => [
    meter,
    outcome === 'not_executed' ? 0 : amount,
  ]);
  return { ...Object.fromEntries(kept), ...wholeCost(cost) };
}

/** Stands for a list of evidence that is too long to cite one by one. */
export function evidenceSetOf(digests: readonly string[]): { count: number; digest: string } {
  return { count: digests.length, digest: digestOf(digests.toSorted()) };
}

/** Invariant 6. `actions` are all that the gate permitted in the task. */
export function attestRefusal(
  { verdict, evidence: cited, checks }: AttestTuple['tuple_data'],
  state: TaskState,
  actions: readonly JudgedAction[],
): Refusal | undefined {
  if (state !== 'EVIDENCE_READY') {
    return tupleRejected('task_not_ready', `The task is ${state}. Attest it once its agent has ended it.`);
  }
  const retained = new Set(actions.flatMap(({ evidenceHash }) => evidenceHash ?? []));
  const citesAll = Array.isArray(cited)
    ? new Set(cited).size === retained.size
    : digestOf(cited) === digestOf(evidenceSetOf([...retained]));
  if (Array.isArray(cited) ? !cited.every((digest) => retained.has(digest)) : !citesAll) {
    return tupleRejected(
      'unknown_evidence',
      "It cites evidence that is not this task's. Cite its digests only.",
    );
  }
  // A task whose monitor never reported must be able to fail.
  const citesNone = (Array.isArray(cited) ? cited.length : cited.count) === 0;
  if (citesNone && !(verdict === 'FAIL' && retained.size === 0)) {
    return tupleRejected(
      'no_evidence',
      'It cites no evidence. Only a task that has none can fail without any.',
    );
  }
  if (verdict !== 'PASS') return undefined;
  if (!citesAll || retained.size < actions.length) {
    return tupleRejected(
      'evidence_incomplete',
      'A PASS needs evidence of every action, and must cite it all.',
    );
  }
  const missed = [...new Set(actions.flatMap(({ shortfalls }) => shortfalls))];
  const failed = checks.filter(({ result }) => result !== 'pass').map(({ name }) => name);
  if (missed.length + failed.length === 0) return undefined;
  return tupleRejected(
    'requirements_unmet',
    `A PASS cannot stand beside: ${[...missed, ...failed].join(', ')}.`,
  );
}

/** Invariant 5. A call that ran without a permit is no failure, but a PASS would vouch for it. */
export function observedCallsRefusal(verdict: string, observedCalls: number): Refusal | undefined {
  if (verdict !== 'PASS' || observedCalls === 0) return undefined;
  return tupleRejected(
    'calls_observed',
    `${observedCalls} of the task's calls were only observed. A PASS needs a permit for every call that ran.`,
  );
}

export function tupleRejected(reason: string, detail: string): Refusal {
  return { code: 'TUPLE_REJECTED', reason, detail };
}
