import { lastOf, mapNonEmpty, type NonEmpty } from '../encoding/non-empty.ts';
import type { Scope } from '../scopes/algebra.ts';
import type { AdminTerms } from '../wire/admin-terms.ts';
import type { EcPublicKey } from '../wire/keys.ts';
import type { Policy } from '../wire/policy.ts';
import type { Meters, TermSet } from '../wire/terms.ts';
import type { CoherenceMode, EventKind, KeyCustody, PrincipalType } from '../wire/vocabulary.ts';
import type { Trust } from './trust.ts';

/** A narrowing, revocation or the like. It is stored once, on its own agent or principal. */
export interface AuthorityEvent {
  id: string;
  /** Events, spawns and bindings of one tree draw from one counter, under its lock. */
  position: number;
  kind: EventKind;
  /** What descendants must fit. Null for a kind that has no scope: see `hasScope`. */
  scope: Scope | null;
  at: number;
  deadline: number;
  byAdmin: boolean;
  /** The root principal ordered it, and not an agent or a delegate of theirs. */
  byPrincipal?: boolean;
  /** On a reinstatement: the event whose deadline had suspended the agent and its descendants. */
  undoes?: AuthorityEvent | null;
}

/** What the events up to some point have done to one agent. See `foldOf`. */
export interface Fold {
  /** The position of the last event that it covers. The agent's `cap` holds its own narrowings until then. */
  through: number;
  /** The ancestors' events that took its authority and can still decide its status. */
  hits: readonly AuthorityEvent[];
}

/** A mark as a root or a quarantined agent holds it. See `marksOf`. */
export interface HeldMark {
  name: string;
  /** It was gained in a quarantine below the holder. */
  below: boolean;
  actionId: string;
  position: number;
}

/** The stored facts about one agent. Its status is not among them: see `standingOf`. */
export interface AgentState {
  id: string;
  principal: string;
  depth: number;
  /** Ids from the root down to this agent. */
  path: NonEmpty<string>;
  /** Its other authorization parents (GT §4.3.1). */
  coSponsors: readonly string[];
  /** Its ancestors that are not on its path: its co-sponsors, its ancestors' co-sponsors, and their ancestors. */
  coAncestors: readonly string[];
  /** On a root: the id of the delegate service that opened it for its principal. */
  openedBy?: string | null;
  /** On a root: the mode that its chain asked for. `coherenceModeOf` gives the one that holds. */
  coherenceMode?: CoherenceMode | null;
  quarantine?: boolean;
  /** On a root or a quarantined agent. `marksOf` gives those that an agent has. */
  heldMarks?: readonly HeldMark[] | null;
  purpose: string;
  instructionHash: string | null;
  authorityScope: Scope;
  /** As set at its spawn. */
  entryTerms: TermSet;
  /** The limits of `entryTerms` that whoever set them has raised since. */
  raisedBudget?: Meters | null;
  maxDepth: number;
  custody: KeyCustody;
  publicKey: EcPublicKey;
  entryHash: string;
  expiresAt: number;
  /** All narrowings of this agent, intersected. */
  cap: Scope | null;
  /** The scope of its bound intent as the agent declared it, before any narrowing. */
  declaredScope: Scope | null;
  /** What its own intents have added to its terms. */
  declaredTerms: TermSet;
  /**
   * `keptTerms` are limits that its contract inherited from its ancestors' intents. They hold until it declares
   * again, even if an ancestor lifts them. `repeats` is the earlier revision that it only declares again.
   */
  task: { contract: { digest?: string; keptTerms?: TermSet; repeats?: { digest: string } } | null };
  /** The principals that approved its bound intent. */
  approvedBy: readonly string[];
  intentId: string | null;
  heldIntentId: string | null;
  /** The position of its spawn. */
  born: number;
  /** The position of its spawn, or of its last binding or reinstatement. Only later events affect it. */
  bindingPosition: number;
  /** A root has its principal's. */
  trust: Trust;
  /** The stakes of its living children, in millionths of a point. */
  bonded: number;
  fold?: Fold | null;
  /**
   * In order. A root's include those of its principal since it was opened. A narrowing or an amendment may
   * be left out once every member of the lineage has folded it.
   */
  events: readonly AuthorityEvent[];
  /**
   * Set only by `standingAt`: an event whose deadline had passed by then, and that a reinstatement has undone
   * since.
   */
  pastLapse?: AuthorityEvent;
}

export interface RootPrincipalState {
  id: string;
  uri: string;
  type: PrincipalType;
  grants: Scope;
  disabled: boolean;
  coherenceMode: CoherenceMode | null;
  sameAs?: readonly string[];
  /** Read them with `adminLayersOf`. */
  adminTerms?: readonly AdminTerms[];
}

/** Everything that decides one agent's authority, read at one instant. */
export interface Lineage<Agent extends AgentState = AgentState> {
  now: number;
  policy: Policy;
  principal: RootPrincipalState;
  /** From the root down to the agent itself. */
  agents: NonEmpty<Agent>;
  /** The agent's `coAncestors`. */
  coAncestors: readonly Agent[];
}

export function subjectOf<Agent extends AgentState>(lineage: Lineage<Agent>): Agent {
  return lastOf(lineage.agents);
}

export function rootOf<Agent extends AgentState>(lineage: Lineage<Agent>): Agent {
  return lineage.agents[0];
}

export function parentOf<Agent extends AgentState>(lineage: Lineage<Agent>): Agent | undefined {
  return lineage.agents.at(-2);
}

/** The ids of an agent's parent and co-sponsors. */
export function sponsorsOf(agent: AgentState): string[] {
  return [...agent.path.slice(-2, -1), ...agent.coSponsors];
}

/** The agent and each distinct ancestor once, every sponsor before what it sponsors. */
export function membersOf<Agent extends AgentState>({
  agents,
  coAncestors,
}: Lineage<Agent>): readonly Agent[] {
  return coAncestors.length === 0 ? agents : [...agents, ...coAncestors].sort((a, b) => a.born - b.born);
}

/**
 * The lineage of one of this lineage's members, or of a new agent below them. `others` are ancestors of that agent
 * which this lineage lacks.
 */
export function lineageOf<Agent extends AgentState>(
  lineage: Lineage<Agent>,
  agent: Agent,
  others: readonly Agent[] = [],
): Lineage<Agent> {
  const known = new Map([...others, ...membersOf(lineage), agent].map((member) => [member.id, member]));
  const find = (id: string): Agent => memberIn(known, id);
  return { ...lineage, agents: mapNonEmpty(agent.path, find), coAncestors: agent.coAncestors.map(find) };
}

export function mapMembers<Agent extends AgentState>(
  lineage: Lineage<Agent>,
  change: (agent: Agent) => Agent,
): Lineage<Agent> {
  return {
    ...lineage,
    agents: mapNonEmpty(lineage.agents, change),
    coAncestors: lineage.coAncestors.map(change),
  };
}

/** Throws if the member is missing: deciding without an ancestor would ignore its revocation. */
export function memberIn<Member>(members: ReadonlyMap<string, Member>, id: string): Member {
  const member = members.get(id);
  if (member === undefined) throw new Error(`The lineage lacks the agent ${id}.`);
  return member;
}
