// From recorded calls to the least scope, tools and budget for each agent name.
import { effectOfCap, uncovered, withoutRedundancy, type Scope } from '../scopes/algebra.ts';
import { TERM_NAMES } from '../terms/table.ts';
import type { MarkedBy, PolicyName } from '../wire/marks.ts';
import type { Meters } from '../wire/terms.ts';
import type { Generalization, Restraint } from './folders.ts';
import { groupsOf, type Group } from './groups.ts';
import { addTo, distinct } from './lists.ts';
import type { ProposedAgent } from './proposal.ts';
import { joined, type Records, type RunCall } from './recording.ts';
import { proposedScopes, type ProposedScope } from './scopes.ts';
import { proposedTerms, type ProposedTerms } from './terms.ts';

const DEFAULT_HEADROOM_PERCENT = 50;

export interface SuggestOptions {
  /** What is added to the largest run to make a budget. */
  headroomPercent?: number;
  /** One proposal for the roots of all people. Otherwise each person's root has its own. */
  oneRoot?: boolean;
}

export interface SuggestedAgent extends ProposedAgent {
  details: {
    runs: number;
    /** Those that it made itself. */
    calls: number;
    /** The names that it spawned or co-sponsored. Its proposal covers theirs. */
    children: string[];
    largest_run: Meters;
    generalized: Generalization[];
    not_generalized: Restraint[];
    /** What it used only because it was observed. */
    used_but_not_granted: Scope;
    granted_but_unused: { scope: Scope; tools: string[] };
    notes: string[];
  };
}

/** A recorded call for which a named policy would have asked a person. */
export interface HeldCall extends Pick<RunCall, 'created_at' | 'tool' | 'scope'> {
  policy: PolicyName;
  action_id: string;
  agent: string;
  marked_by: MarkedBy;
}

export interface Suggestion {
  headroom_percent: number;
  agents: SuggestedAgent[];
  /** For each person whose grants are known, those that none of these calls touched. */
  unused_grants: { person: string; grants: Scope }[];
  would_hold: HeldCall[];
}

export function suggest(records: Records, options: SuggestOptions = {}): Suggestion {
  const { headroomPercent = DEFAULT_HEADROOM_PERCENT, oneRoot = false } = options;
  const { runs, calls } = joined(records);
  const groups = groupsOf(runs, calls, oneRoot);
  const scopeOf = proposedScopes(groups, records);
  const termsOf = proposedTerms(groups, calls, headroomPercent);
  return {
    headroom_percent: headroomPercent,
    agents: groups
      .map((group) => suggestionFor(group, scopeOf(group), termsOf(group)))
      .sort((a, b) => Number(b.root) - Number(a.root) || (a.name < b.name ? -1 : 1)),
    unused_grants: unusedGrants(calls, records.grants),
    would_hold: calls.flatMap(heldCalls),
  };
}

function heldCalls({ id, created_at, run, tool, scope, held }: RunCall): HeldCall[] {
  if (!held) return [];
  const call = { action_id: id, created_at, agent: run.name, tool, scope, marked_by: held.marked_by };
  return held.would_hold.map((policy) => ({ policy, ...call }));
}

function suggestionFor(group: Group, widened: ProposedScope, limited: ProposedTerms): SuggestedAgent {
  const { name, root, runs, calls, children } = group;
  const { scope, generalized, not_generalized, placeholder } = widened;
  const ungranted = calls.flatMap((call) => uncovered(call.scope, call.run.agent.authority_scope));
  return {
    name,
    root,
    scope: [...scope],
    terms: limited.terms,
    details: {
      runs: runs.length,
      calls: calls.length,
      children: Array.from(children, (child) => child.name).sort(),
      largest_run: limited.largest_run,
      generalized,
      not_generalized,
      used_but_not_granted: withoutRedundancy(ungranted).toSorted(),
      granted_but_unused: unusedOf(group),
      notes: [
        ...(placeholder
          ? [`It called no tool. A scope cannot be empty, so ${placeholder} is a placeholder.`]
          : []),
        ...limited.notes,
        ...otherTermsNotes(group, limited.terms.tools),
      ],
    },
  };
}

function unusedOf({ runs, used }: Group): { scope: Scope; tools: string[] } {
  const scope = untouched(distinct(runs.flatMap(({ agent }) => agent.authority_scope)), used.tokens);
  const tools = distinct(runs.flatMap(({ agent }) => agent.terms.tools ?? []));
  return { scope, tools: tools.filter((tool) => !used.tools.has(tool)).sort() };
}

function unusedGrants(calls: readonly RunCall[], grants: Records['grants']): Suggestion['unused_grants'] {
  const used = new Map<string, Scope[]>();
  for (const { run, scope } of calls) addTo(used, run.agent.root_principal, scope);
  return [...used]
    .map(([person, scopes]) => ({ person, grants: untouched(grants.get(person) ?? [], scopes.flat()) }))
    .filter((unused) => unused.grants.length > 0);
}

function untouched(granted: Scope, used: Iterable<string>): Scope {
  return effectOfCap(distinct(used), granted).unmatched.toSorted();
}

/** Whoever pastes the proposed terms over the old ones would drop these safeguards. */
function otherTermsNotes({ runs }: Group, tools: string[] | undefined): string[] {
  const others = TERM_NAMES.filter(
    (term) => term !== 'tools' && term !== 'budget' && runs.some(({ agent }) => agent.terms[term]),
  );
  if (others.length === 0) return [];
  const approved = runs
    .flatMap(({ agent }) => agent.terms.call_approvals ?? [])
    .flatMap((each) => each.tools ?? []);
  const unlisted = distinct(approved).filter((tool) => tools?.includes(tool) === false);
  return [
    `It was bound by other terms too (${others.join(', ')}). Keep those that you set on it.`,
    ...unlisted.map(
      (tool) => `It never called ${tool}. If its call_approvals name that, add it to tools or drop it.`,
    ),
  ];
}
