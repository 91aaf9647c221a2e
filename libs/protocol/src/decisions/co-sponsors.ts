import { membersOf, subjectOf, type AgentState, type Lineage } from '../authority/lineage.ts';
import { stakeAvailable, standingOf } from '../authority/standing.ts';
import { mayDelegate } from '../authority/trust.ts';
import type { SpawnRequest } from '../wire/agents.ts';
import type { Refusal } from '../wire/refusal.ts';
import { spawnDenied } from './spawn.ts';

const MAX_CO_ANCESTORS = 32;

/** The ancestors that a child of `parent` has off its own path, each once. */
export function coAncestorsOf<Agent extends AgentState>(
  parent: Lineage<Agent>,
  coSponsors: readonly Lineage<Agent>[],
): Agent[] {
  const all = new Map([parent, ...coSponsors].flatMap(membersOf).map((agent) => [agent.id, agent]));
  return [...all.values()].filter(({ id }) => !subjectOf(parent).path.includes(id));
}

/** GT §4.3.1. A co-sponsor exists before the child does, so no cycle can form. */
export function coSponsorRefusal(
  parent: Lineage,
  request: SpawnRequest,
  found: readonly Lineage[],
): Refusal | undefined {
  const maxDepth = request.max_depth ?? subjectOf(parent).maxDepth;
  for (const id of request.co_sponsors ?? []) {
    const lineage = found.find((candidate) => subjectOf(candidate).id === id);
    if (!lineage || lineage.agents[0].id !== parent.agents[0].id || id === subjectOf(parent).id) {
      return spawnDenied(
        'unresolved_co_sponsor',
        `${id} is not another agent of this tree. Name one that is.`,
      );
    }
    const { agent, refusal } = standingOf(lineage);
    if (refusal || !mayDelegate(agent.trust, parent.policy) || stakeAvailable(agent) < 0) {
      return spawnDenied(
        'co_sponsor_not_authorized',
        `The co-sponsor ${id} may not delegate now. Name another.`,
      );
    }
    if (agent.depth >= Math.min(maxDepth, agent.maxDepth)) {
      return spawnDenied(
        'max_depth_exceeded',
        `The co-sponsor ${id} is too deep to sponsor. Name one higher up.`,
      );
    }
  }
  if (coAncestorsOf(parent, found).length <= MAX_CO_ANCESTORS) return undefined;
  return spawnDenied(
    'too_many_ancestors',
    `Co-sponsors may add ${MAX_CO_ANCESTORS} ancestors at most. Name fewer.`,
  );
}
