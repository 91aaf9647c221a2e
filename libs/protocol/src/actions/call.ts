import { adminLayersOf, setByAdmin } from '../authority/admin-terms.ts';
import { membersOf, type Lineage } from '../authority/lineage.ts';
import { ifMarked, marksOf } from '../authority/marks.ts';
import { ownTerms } from '../authority/term-layers.ts';
import { CallConditions, conditionReads } from '../cel/conditions.ts';
import { quorumsForCall } from '../decisions/call-quorums.ts';
import { digestOf } from '../encoding/canonical.ts';
import { keyedHash } from '../encoding/keyed-hash.ts';
import type { Scope } from '../scopes/algebra.ts';
import { argumentsRequired, type Breach, type GatedCall } from '../terms/definition.ts';
import { union } from '../terms/merging.ts';
import { findInTerms, TERMS } from '../terms/table.ts';
import type { Requirement } from '../wire/approvals.ts';
import type { Destination, MarkedBy } from '../wire/marks.ts';
import { isModelCall } from '../wire/model-calls.ts';
import type { Refusal } from '../wire/refusal.ts';
import type { CallQuorum, Meters, TermSet } from '../wire/terms.ts';
import { setBy } from './budget.ts';

/** One tool call, as its monitor or its agent states it. */
export interface StatedCall {
  tool: string;
  scope: Scope;
  /** Undefined if only their digest came. */
  arguments: unknown;
  /** Of the arguments. It can be guessed, so it is never recorded. */
  digest: string;
  /** Undefined when an agent asks for a DCT: only the monitor states these, at the gate. */
  atGate?: MonitoredFacts;
}

export interface MonitoredFacts {
  cost: Meters;
  destination: Destination;
  /** The marks of its inputs. Those of its result do not count yet: nobody has seen it. */
  carried: MarkedBy;
}

/** The same call, as a DCT, an approval and a gate record all name it. */
export interface Call extends Omit<StatedCall, 'digest'> {
  arguments_hash: string;
}

/** What the CEL in terms can read of a call. */
export type TestedCall = Pick<StatedCall, 'tool' | 'scope' | 'arguments' | 'atGate'>;

type Conditions = Pick<GatedCall, 'unmet'> & { binds(source: string | undefined): boolean };

/** No arguments are the same as `{}`. `null` is a value like any other. */
export function callOf(request: {
  tool: string;
  scope: Scope;
  arguments?: unknown;
  arguments_digest?: string;
}): StatedCall {
  const { tool, scope, arguments: given = {}, arguments_digest } = request;
  return arguments_digest === undefined
    ? { tool, scope, arguments: given, digest: digestOf(given) }
    : { tool, scope, arguments: undefined, digest: arguments_digest };
}

/** The salt is null only for a call whose DCT or approval release 0.1.0 recorded, under the bare digest. */
export function saltedCall({ digest, ...call }: StatedCall, salt: string | null): Call {
  return { ...call, arguments_hash: salt === null ? digest : keyedHash(salt, digest) };
}

/** An admin's terms, then each ancestor's. All are read as they stand now, so a tightening binds from its commit. */
export function termsRefusal(lineage: Lineage, call: TestedCall): Refusal | undefined {
  for (const { terms, where } of adminLayersOf(lineage.principal)) {
    const breach = breachOf(terms, { ...call, where, kept: {} }, conditionsOn(lineage, call));
    if (breach) return { ...breach, ...setByAdmin(lineage.principal, breach.term) };
  }
  // The chain's conditions share one allowance of work.
  const conditions = conditionsOn(lineage, call);
  for (const agent of membersOf(lineage)) {
    const kept = agent.task.contract?.keptTerms ?? {};
    const breach = breachOf(ownTerms(agent), { ...call, where: `at depth ${agent.depth}`, kept }, conditions);
    if (breach) return { ...breach, ...setBy(agent, breach.term) };
  }
  if (call.arguments === undefined && needsCallApproval(lineage, call)) {
    const marked = ifMarked(marksAt(lineage, call));
    return { ...argumentsRequired('Whoever must approve this call'), term: 'call_approvals', ...marked };
  }
  return undefined;
}

/** Who must approve this call. */
export function callRequirements(lineage: Lineage, call: TestedCall): Requirement[] {
  return quorumsHolding(lineage, call).map(({ required, approvers }) => ({
    basis: 'terms',
    required,
    approvers,
  }));
}

/** Only a `when` that is plainly false spares a quorum: an error does not. */
export function quorumsHolding(lineage: Lineage, call: TestedCall): CallQuorum[] {
  const conditions = conditionsOn(lineage, call);
  return union([], quorumsForCall(lineage, call.tool))
    .filter(({ when }) => conditions.binds(when))
    .filter(({ when }) => when === undefined || conditions.unmet(when)?.reason !== 'condition_false');
}

export function needsCallApproval(lineage: Lineage, call: TestedCall): boolean {
  return callRequirements(lineage, call).length > 0;
}

/** As `needsCallApproval`, but a DCT's call also counts if only the gate will be able to tell. */
export function mayNeedCallApproval(lineage: Lineage, call: TestedCall): boolean {
  const isUndecided = ({ when }: CallQuorum): boolean =>
    when !== undefined && (isForTheGate(when) || conditionReads(when, 'marks'));
  return (
    needsCallApproval(lineage, call) || (!call.atGate && quorumsForCall(lineage, call.tool).some(isUndecided))
  );
}

/** The marks by which a call is judged: its agent's, and those that its inputs carry. */
export function marksAt(lineage: Lineage, call: Pick<TestedCall, 'atGate'>): MarkedBy {
  return marksOf(lineage, call.atGate?.carried);
}

/** Conditions and `when` get their variables here, so both read the same. Each has its own allowance of work. */
function conditionsOn(lineage: Lineage, call: TestedCall): Conditions {
  const { tool, scope, atGate } = call;
  const markedBy = marksAt(lineage, call);
  const conditions = new CallConditions(tool, call.arguments, {
    scope,
    marks: Object.keys(markedBy).sort(),
    ...(atGate && { cost: atGate.cost, destination: atGate.destination }),
  });
  const binds = (source: string | undefined): boolean => {
    if (source === undefined) return !isModelCall(tool);
    // A term that was written for tools must not stop a model. One about data that leaves must, if it does leave.
    if (isModelCall(tool)) return atGate?.destination === 'external' && conditionReads(source, 'destination');
    return atGate !== undefined || !isForTheGate(source);
  };
  return {
    binds,
    unmet(source) {
      const unmet = binds(source) ? conditions.unmet(source) : undefined;
      return unmet && conditionReads(source, 'marks') ? { ...unmet, ...ifMarked(markedBy) } : unmet;
    },
  };
}

function isForTheGate(source: string): boolean {
  return conditionReads(source, 'cost') || conditionReads(source, 'destination');
}

function breachOf(
  terms: TermSet,
  call: Omit<GatedCall, 'unmet'>,
  { unmet }: Conditions,
): (Breach & { term: string }) | undefined {
  const gated: GatedCall = { ...call, unmet };
  return findInTerms(terms, (term, value) => {
    const breach = TERMS[term].atGate?.(value, gated);
    return breach && { ...breach, term };
  });
}
