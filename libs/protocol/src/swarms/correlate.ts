import { sha256Hex } from '../encoding/canonical.ts';
import { keyedHash } from '../encoding/keyed-hash.ts';
import { fits, type Scope } from '../scopes/algebra.ts';
import { SWARM_CRITERIA, type FlowStep, type Swarm } from '../wire/findings.ts';

const MAX_FLOW_STEPS = 200;

/** One action of an agent, with what its evidence says of the data. */
export interface DataFlow {
  actionId: string;
  agentId: string;
  at: number;
  scope: Scope;
  inputs: readonly string[];
  outputs: readonly string[];
  external: boolean;
}

export interface SwarmRules {
  window_seconds: number;
  min_agents: number;
}

/** Many unrelated calls return these values, so their hashes link nothing. */
const TRIVIAL_HASHES = new Set(['', '""', '{}', '[]', 'null', 'true', 'false'].map(sha256Hex));

/**
 * Some monitors key their hashes and some do not, and the two look alike. Keeping each hash both as given and
 * keyed links them.
 */
export function comparableHashes(hashKey: string, hashes: readonly string[] = []): string[] {
  return tellingHashes(hashKey, hashes).flatMap((hash) => [hash, keyedHash(hashKey, hash)]);
}

/** Leaves out the hashes of trivial values, keyed or not. */
export function tellingHashes(hashKey: string, hashes: readonly string[] = []): string[] {
  if (hashes.length === 0) return [];
  const trivial = new Set([...TRIVIAL_HASHES].flatMap((digest) => [digest, keyedHash(hashKey, digest)]));
  return hashes.filter((hash) => !trivial.has(hash));
}

/**
 * TA §13.1: data left through one agent, having come from others of the same principal that could do what
 * it could not. A shared root, nearness in time and shared resources describe any fan-out too, so without
 * such a flow they raise nothing. `flows` are one principal's, latest first.
 */
export function swarmBehind(
  exit: DataFlow,
  senderScope: Scope,
  flows: readonly DataFlow[],
  rules: SwarmRules,
): Swarm | undefined {
  const trail = new Trail(exit);
  const since = exit.at - rules.window_seconds * 1000;
  for (const flow of flows) {
    if (flow !== exit && flow.at <= exit.at && flow.at >= since) trail.follow(flow);
  }
  const upstream = trail.steps.filter(({ flow }) => flow.agentId !== exit.agentId);
  const gainsNothing = upstream.every(({ flow, link }) => fits(sourcesOf(flow, link), senderScope));
  if (trail.members.size < rules.min_agents || gainsNothing) return undefined;

  const links = new Set<string>(trail.steps.map(({ link }) => link));
  // The hand-overs come first, so that an agent's many other calls cannot crowd them out of the report.
  const shown = new Set(
    trail.steps
      .toSorted((a, b) => Number(a.link === 'same_agent') - Number(b.link === 'same_agent'))
      .slice(0, MAX_FLOW_STEPS),
  );
  return {
    members: [...trail.members].reverse(),
    criteria: SWARM_CRITERIA.filter(
      (name) => links.has(name) || (name !== 'data_lineage' && name !== 'resource_overlap'),
    ),
    flow: trail.steps
      .filter((step) => shown.has(step))
      .reverse()
      .map(({ flow, link, to }) => ({
        action_id: flow.actionId,
        agent_id: flow.agentId,
        link,
        to_agent_id: to,
      })),
  };
}

/**
 * The tokens by which a call may have got data. Writing gets none, unless the call's own result was passed on.
 * Otherwise any agent that read another's file, and then called out, would be a swarm with the writer.
 */
function sourcesOf({ scope }: DataFlow, link: FlowStep['link']): Scope {
  return link === 'data_lineage' ? scope : scope.filter((token) => !token.startsWith('WRITE:'));
}

/** Walks back in time from an exit. Whatever a member took in earlier may be in what it passed on. */
class Trail {
  readonly members = new Set<string>();
  readonly steps: { flow: DataFlow; link: FlowStep['link']; to: string | null }[] = [];
  /** What members took in, each with the member that did. */
  private readonly hashes = new Map<string, string>();
  private readonly read = new Map<string, string>();
  private readonly readBelow = new Map<string, string>();

  constructor(private readonly exit: DataFlow) {
    this.take(exit, 'external', null);
  }

  follow(flow: DataFlow): void {
    const other = (takers: (string | undefined)[]): string | undefined =>
      takers.find((taker) => taker !== undefined && taker !== flow.agentId);
    const byHash = other(flow.outputs.map((hash) => this.hashes.get(hash)));
    // Hashes miss data that is changed on its way through storage. The resource still links the two.
    const byResource = other(
      resourcesOf(flow.scope, false).flatMap((written) => [
        this.readBelow.get(written),
        ...prefixesOf(written).map((prefix) => this.read.get(prefix)),
      ]),
    );
    if (byHash) this.take(flow, 'data_lineage', byHash);
    else if (byResource) this.take(flow, 'resource_overlap', byResource);
    else if (this.members.has(flow.agentId) && !flow.external) this.take(flow, 'same_agent', flow.agentId);
    // Include the sender's earlier external calls, or a harmless last one would hide them.
    else if (flow.agentId === this.exit.agentId) this.take(flow, 'external', null);
  }

  private take(flow: DataFlow, link: FlowStep['link'], to: string | null): void {
    const { agentId } = flow;
    this.members.add(agentId);
    this.steps.push({ flow, link, to });
    for (const hash of flow.inputs) if (!TRIVIAL_HASHES.has(hash)) this.hashes.set(hash, agentId);
    for (const resource of resourcesOf(flow.scope, true)) {
      this.read.set(resource, agentId);
      for (const prefix of prefixesOf(resource)) this.readBelow.set(prefix, agentId);
    }
  }
}

/** The resources that a call reads, or those that it does anything else to. */
function resourcesOf(scope: Scope, reading: boolean): string[] {
  return scope
    .filter((token) => token.startsWith('READ:') === reading)
    .map((token) => token.slice(token.indexOf(':') + 1).replace(/[:/]\*$/, ''));
}

function prefixesOf(resource: string): string[] {
  return [...resource.matchAll(/[:/]|$/g)].map(({ index }) => resource.slice(0, index));
}
