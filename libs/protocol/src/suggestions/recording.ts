// Recorded calls, joined to the trees of agents that made them.
import type { Scope } from '../scopes/algebra.ts';
import type { Action } from '../wire/actions.ts';
import type { Agent } from '../wire/agents.ts';
import { agentNameOf } from '../wire/identifiers.ts';
import type { RefusalCode } from '../wire/refusal.ts';
import type { Meters } from '../wire/terms.ts';
import { distinct } from './lists.ts';

/** As the name of a root's proposal, it stands for every person. */
export const EVERYONE = '*';

export type RecordedAgent = Pick<
  Agent,
  'id' | 'principal' | 'depth' | 'parent_id' | 'co_sponsors' | 'root_principal' | 'authority_scope' | 'terms'
>;

/** The little that is kept of an action. */
export interface RecordedCall extends Pick<
  Action,
  'id' | 'agent_id' | 'tool' | 'scope' | 'cost' | 'created_at'
> {
  isDenied: boolean;
  /** Set if a named policy would hold it. */
  held?: Pick<Action, 'would_hold' | 'marked_by'>;
  /** Null while its reservation stands. */
  settled: { at: string; cost: Meters } | null;
}

export interface Records {
  /** Oldest first. */
  calls: readonly RecordedCall[];
  /** Every agent of the calls' chains. */
  agents: readonly RecordedAgent[];
  /** By each person's URI, where they are known. */
  grants: ReadonlyMap<string, Scope>;
}

/** One agent, from its spawn to its end. */
export interface Run {
  agent: RecordedAgent;
  /** The name that the program gave it. For a root, its person's URI. */
  name: string;
  /** Its parent and co-sponsors. */
  sponsors: Run[];
  /** Itself and all that are above it, from the root down. Each one's scope and terms bind its calls. */
  lineage: Run[];
}

export interface RunCall extends RecordedCall {
  run: Run;
}

/** An observation can record a call of an agent that had lost its authority. Nothing is learnt from that. */
const FIXED_BY_A_PROPOSAL: readonly string[] = [
  'SCOPE_CONTAINMENT_FAILURE',
  'TOOL_NOT_PERMITTED',
  'CONDITION_NOT_MET',
  'ARGUMENTS_REQUIRED',
  'BUDGET_EXCEEDED',
  'APPROVAL_REQUIRED',
] satisfies RefusalCode[];

/** What is read of an action. */
export type CallToRecord = Pick<
  Action,
  | Exclude<keyof RecordedCall, 'isDenied' | 'held' | 'settled'>
  | 'chain_id'
  | 'decision'
  | 'spent'
  | 'would_hold'
  | 'marked_by'
  | 'would_refuse'
> & {
  evidence: { time: string } | null;
};

export function recordedCall(action: CallToRecord): RecordedCall {
  const { id, agent_id, tool, scope, cost, created_at, decision, would_refuse, evidence, spent } = action;
  const isBarred =
    would_refuse !== null &&
    (!FIXED_BY_A_PROPOSAL.includes(would_refuse.code) || would_refuse.reason === 'scope_withdrawn');
  const settled = evidence && spent && { at: evidence.time, cost: spent };
  const { would_hold, marked_by } = action;
  return {
    id,
    agent_id,
    tool,
    scope,
    cost,
    created_at,
    isDenied: decision === 'DENIED' || isBarred,
    settled,
    ...(would_hold.length > 0 && { held: { would_hold, marked_by } }),
  };
}

/** The calls that ran, and every agent of the trees in which one did. Parents come before their children. */
export function joined({ calls, agents }: Records): { runs: Run[]; calls: RunCall[] } {
  const runs = runsOf(agents);
  const ran = calls.flatMap((call) => {
    const run = runs.get(call.agent_id);
    return run && !call.isDenied ? [{ ...call, run }] : [];
  });
  const roots = new Set(ran.map(({ run }) => run.lineage[0]));
  return { runs: [...runs.values()].filter(({ lineage }) => roots.has(lineage[0])), calls: ran };
}

function runsOf(agents: readonly RecordedAgent[]): Map<string, Run> {
  const byId = new Map(agents.map((agent) => [agent.id, agent]));
  const runs = new Map<string, Run>();
  const runOf = (agent: RecordedAgent): Run => {
    const known = runs.get(agent.id);
    if (known) return known;
    const sponsors = [agent.parent_id ?? '', ...agent.co_sponsors]
      .flatMap((id) => byId.get(id) ?? [])
      .map(runOf);
    const run: Run = { agent, name: nameOf(agent), sponsors, lineage: [] };
    run.lineage = distinct([...sponsors.flatMap(({ lineage }) => lineage), run]);
    runs.set(agent.id, run);
    return run;
  };
  agents.forEach(runOf);
  return runs;
}

function nameOf(agent: RecordedAgent): string {
  const name = agentNameOf(agent);
  return name === agent.id ? `(unnamed, at depth ${agent.depth})` : name;
}

/** Keeps a root apart from a child that was named like its person. */
export function keyOf({ name, root }: { name: string; root: boolean }): string {
  return `${root ? 'root' : 'child'} ${name}`;
}
