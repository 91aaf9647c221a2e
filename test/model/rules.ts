import { isDeepStrictEqual } from 'node:util';
import { cast, resultOf } from './ballots.ts';
import { gate, statusOfApproval } from './gate.ts';
import {
  bind,
  changeTrust,
  end,
  narrow,
  noteRaise,
  passTime,
  revoke,
  suspendBelow,
  terminate,
} from './effects.ts';
import { allowedBy, fits, TOKENS, type Scope } from './scopes.ts';
import {
  ceilingOf,
  chainTerms,
  inheritedTerms,
  isHibernating,
  isLive,
  mayDelegate,
  ownTerms,
  POLICY,
  raised,
  rounded,
} from './state.ts';
import type { Agent, Held, World } from './state.ts';
import { dispatch, type ByStep, type Outcome, type Step } from './steps.ts';
import {
  allOf,
  amended,
  APPROVERS,
  limitOf,
  widens,
  withoutLimits,
  type Quorum,
  type Terms,
} from './terms.ts';

export const MAX_DEPTH = 5;
const SLASH = { moderate: 0.3, critical: 1 };

/** Applies a step to the model, and says how the service must answer it. */
export function apply(world: World, step: Step): Outcome {
  world.hit = undefined;
  const outcome = dispatch(RULES, world, step) ?? 'done';
  passTime(world, world.now);
  return outcome;
}

const RULES: ByStep<World, Outcome | void> = {
  register(world, { person, grants }) {
    const trust = { eBase: 80, risk: 0 };
    const unbound = { disabled: false, lockedDown: false, terms: {}, renews: false };
    world.people.push({ name: person, grants: allowedBy(grants), trust, ...unbound });
  },

  open(world, step) {
    const [person, scope] = [world.person(step.person), allowedBy(step.scope)];
    if (person.disabled || isHibernating(person.trust) || !fits(scope, person.grants)) return 'refused';
    const expires = world.now + (step.ttl ?? POLICY.chainSeconds);
    const root = newAgent({
      name: step.agent,
      person,
      entry: scope,
      expires,
      trust: person.trust,
      entryTerms: step.terms ?? {},
    });
    world.agents.push(root);
    advance(world, root, { scope, needsReview: false, awaited: [], terms: {} });
    return 'done';
  },

  spawn(world, step) {
    const parent = world.agent(step.parent);
    const coSponsors = step.coSponsor ? [world.agent(step.coSponsor)] : [];
    const sponsors = [parent, ...coSponsors];
    const maySponsor = (each: Agent) =>
      world.isAuthorized(each) && mayDelegate(each) && each.depth < MAX_DEPTH;
    if (coSponsors.some((each) => world.stakeAvailable(each) < 0)) return 'refused';
    if (!sponsors.every(maySponsor) || world.stakeAvailable(parent) < step.stake) return 'refused';
    const child = newAgent({
      name: step.agent,
      person: parent.person,
      parent,
      coSponsors,
      quarantine: step.quarantine ?? false,
      ancestors: [...new Set(sponsors.flatMap((each) => [each, ...each.ancestors]))],
      depth: parent.depth + 1,
      entry: allowedBy(step.scope),
      expires: Math.min(world.now + (step.ttl ?? Infinity), ...sponsors.map(({ expires }) => expires)),
      trust: { eBase: Math.min(POLICY.tether, parent.trust.eBase), risk: 0 },
      stake: step.stake,
      entryTerms: step.terms ?? {},
    });
    if (widens(child.entryTerms, chainTerms(parent))) return 'refused';
    if (!fits(child.entry, parent.entry) || (step.declare && ceilingOf(child).length === 0)) return 'refused';
    if (world.authorityOf(parent).length === 0) return 'refused';
    noteRaise(parent);
    world.agents.push(child);
    if (step.declare) declare(world, child, ceilingOf(child), false);
    return 'done';
  },

  declare(world, step) {
    const agent = world.agent(step.agent);
    return declare(
      world,
      agent,
      step.scope ? allowedBy(step.scope) : ceilingOf(agent),
      step.newPurpose,
      step.terms,
    );
  },

  review(world, { agent: name, approve }) {
    const agent = world.agent(name);
    if (!agent.held?.needsReview) return 'refused';
    return decide(world, agent, approve, { ...agent.held, needsReview: false });
  },

  vote(world, { agent: name, by, approve }) {
    const agent = world.agent(name);
    const { held } = agent;
    if (!held?.ballot) return 'refused';
    const wasAsked = (quorum: Quorum) => held.ballot!.quorums.some((each) => isDeepStrictEqual(each, quorum));
    const mayVote = APPROVERS.includes(by) || world.isAuthorized(world.agent(by));
    if (!cast(held.ballot, by, approve, mayVote && quorumsOn(agent, {}).every(wasAsked))) return 'refused';
    const result = resultOf(held.ballot);
    return result === 'pending' ? 'done' : decide(world, agent, result === 'approved', held);
  },

  narrow(world, step) {
    const agent = world.agent(step.agent);
    // In grace an agent may only read its state, declare again or end itself.
    const isFree = !agent.ending && agent.graceEnds === undefined;
    const mayOrder = step.by === step.agent ? isFree : isSuperior(world, step.by, agent);
    if (!mayOrder || agent.sealed) return 'refused';
    return count(world, narrow(world, agent, allowedBy(step.scope), step.grace));
  },

  revoke(world, { agent: name, by, grace }) {
    const agent = world.agent(name);
    if (!mayEnd(world, by, agent)) return 'refused';
    agent.needsPerson ||= by === agent.person.name;
    return count(world, revoke(world, agent, by === 'admin', grace));
  },

  terminate(world, { agent: name, by, grace }) {
    const agent = world.agent(name);
    return mayEnd(world, by, agent) ? count(world, terminate(world, agent, grace)) : 'refused';
  },

  seal(world, { agent: name, severity }) {
    const agent = world.agent(name);
    end(agent, 'terminated');
    count(world, suspendBelow(world, agent));
    for (const each of [agent, ...world.below(agent)]) each.sealed = true;
    if (!severity || !agent.parent || agent.slashed) return;
    agent.slashed = true;
    const { trust } = agent.parent;
    changeTrust(world, trust, { eBase: Math.max(0, rounded(trust.eBase - SLASH[severity] * agent.stake)) });
  },

  reinstate(world, { agent: name, by }) {
    const agent = world.agent(name);
    if (!mayKeepUp(world, by, agent) || (agent.needsAdmin && by !== 'admin')) return 'refused';
    if (agent.needsPerson && by !== 'admin' && by !== agent.person.name) return 'refused';
    if (agent.ending !== 'suspended' || agent.sealed || isHibernating(agent.trust)) return 'refused';
    if (agent.person.disabled || !agent.ancestors.every(isLive)) return 'refused';
    Object.assign(agent, {
      ending: undefined,
      intent: undefined,
      keptTerms: {},
      contract: agent.contract + 1,
      graceEnds: undefined,
      needsAdmin: false,
      needsPerson: false,
      task: 'PROPOSED',
    });
    for (const each of world.below(agent)) end(each, 'terminated');
    return 'done';
  },

  renew(world, { agent: name, by, ttl }) {
    const agent = world.agent(name);
    if (!mayKeepUp(world, by, agent) || agent.ending === 'terminated' || agent.sealed) return 'refused';
    const limit = Math.min(world.now + ttl, ...agent.ancestors.map(({ expires }) => expires));
    agent.expires = Math.max(agent.expires, limit);
    return 'done';
  },

  trust(world, { agent, eBase, risk }) {
    changeTrust(world, world.agent(agent).trust, { eBase, risk });
  },

  grant(world, step) {
    const [person, grants] = [world.person(step.person), allowedBy(step.grants)];
    const isCut = !fits(person.grants, grants);
    person.grants = grants;
    if (isCut) count(world, ...world.rootsOf(person).map((root) => narrow(world, root, grants)));
  },

  disable(world, { person: name, disabled }) {
    const person = world.person(name);
    const isNew = disabled && !person.disabled;
    person.disabled = disabled;
    if (isNew) count(world, ...world.rootsOf(person).map((root) => revoke(world, root, true)));
  },

  lockdown(world, step) {
    const person = world.person(step.person);
    Object.assign(person, { disabled: true, lockedDown: true });
    const running = world.rootsOf(person).filter(({ ending }) => !ending);
    for (const root of running) end(root, 'suspended');
    count(world, ...world.rootsOf(person).map((root) => suspendBelow(world, root)));
    world.hit!.push(...running);
  },

  limit(world, { person, terms, renews }) {
    Object.assign(world.person(person), { terms, renews });
  },

  raise(world, { agent: name, by, budget }) {
    const agent = world.agent(name);
    const scope = world.authorityOf(agent);
    if (by !== (agent.parent ?? agent.person).name || !isSuperior(world, by, agent)) return 'refused';
    const above = allOf(agent.person.terms, ...agent.ancestors.map(ownTerms));
    if (scope.length === 0 || widens({ budget }, above)) return 'refused';
    // A lower limit that the agent declared is its own choice, and stays.
    const restates = (meter: string, limit: number) =>
      meter in budget && limit === limitOf(agent.entryTerms, meter);
    const terms = withoutLimits(agent.declaredTerms, restates);
    agent.held = undefined;
    return advance(world, agent, {
      scope,
      needsReview: false,
      awaited: agent.coSponsors,
      terms,
      raise: budget,
    });
  },

  call: (world, { agent, call }) => gate(world, world.agent(agent), call),

  voteOnCall(world, { approval: index, by, approve }) {
    const approval = world.approvals[index]!;
    return cast(approval, by, approve, statusOfApproval(approval) === 'pending') ? 'done' : 'refused';
  },

  settle(world, { permit: index, ran, cents }) {
    const permit = world.permits[index]!;
    if (permit.spent !== undefined) return 'refused';
    permit.spent = cents ?? (ran ? permit.reserved : 0);
    return 'done';
  },

  wait: (world, { seconds }) => passTime(world, world.now + seconds),

  // The worker decides nothing.
  worker: () => undefined,
};

function newAgent(known: Partial<Agent>): Agent {
  const blank = { coSponsors: [], ancestors: [], depth: 0, cap: TOKENS, stake: 0, sealed: false };
  const terms = { declaredTerms: {}, keptTerms: {}, approvedBy: [], contract: 0 };
  return { ...blank, ...terms, task: 'PROPOSED', history: [], ...known } as Agent;
}

function mayBind(world: World, agent: Agent, scope: Scope): boolean {
  if (agent.ending || isHibernating(agent.trust) || !world.isLegitimate(agent)) return false;
  return scope.length > 0 && fits(scope, ceilingOf(agent));
}

/** With no evaluator loaded, a new purpose is held for review. */
function declare(world: World, agent: Agent, scope: Scope, needsReview: boolean, asked: Terms = {}): Outcome {
  agent.held = undefined;
  if (!mayBind(world, agent, scope) || widens(asked, inheritedTerms(agent))) return 'refused';
  const terms = amended(agent.declaredTerms, asked);
  return advance(world, agent, { scope, needsReview, terms, awaited: agent.intent ? [] : agent.coSponsors });
}

function decide(world: World, agent: Agent, approve: boolean, approved: Held): Outcome {
  agent.held = undefined;
  if (!approve) return 'done';
  if (!mayBind(world, agent, approved.scope)) return 'refused';
  advance(world, agent, approved);
  return 'done';
}

function advance(world: World, agent: Agent, intent: Held): Outcome {
  const next = intent.needsReview || intent.ballot ? intent : withBallot(agent, intent);
  const isHeld = next.needsReview || resultOf(next.ballot!) === 'pending';
  if (isHeld) agent.held = next;
  else bind(world, agent, next);
  return isHeld ? 'held' : 'done';
}

function withBallot(agent: Agent, intent: Held): Held {
  const terms = allOf(inheritedTerms({ ...agent, entryTerms: raised(agent, intent.raise) }), intent.terms);
  const coSponsors = intent.awaited.map(({ name }) => ({ required: 1, approvers: [name] }));
  return { ...intent, ballot: { quorums: [...quorumsOn(agent, terms), ...coSponsors], votes: {}, terms } };
}

function quorumsOn(agent: Agent, declared: Terms): Quorum[] {
  return allOf(agent.person.terms, inheritedTerms(agent), declared).approvals;
}

function isSuperior(world: World, caller: string, agent: Agent): boolean {
  if (caller === agent.person.name) return !agent.person.disabled;
  return (
    caller === 'admin' || agent.ancestors.some((each) => each.name === caller && world.isAuthorized(each))
  );
}

function mayKeepUp(world: World, caller: string, agent: Agent): boolean {
  const ancestor = agent.ancestors.find(({ name }) => name === caller);
  return ancestor ? world.authorityOf(ancestor).length > 0 : isSuperior(world, caller, agent);
}

function mayEnd(world: World, caller: string, agent: Agent): boolean {
  return caller === agent.name ? hasCredential(agent) : isSuperior(world, caller, agent);
}

export function hasCredential({ parent, person }: Agent): boolean {
  return parent !== undefined || !person.lockedDown;
}

function count(world: World, ...hit: Agent[][]): void {
  // With no grace, those below a misfit fall with it.
  const fallen = world.agents
    .filter(({ graceEnds }) => graceEnds === world.now)
    .flatMap((each) => world.below(each));
  world.hit = [...new Set([...hit.flat(), ...fallen.filter(({ ending }) => !ending)])];
}
