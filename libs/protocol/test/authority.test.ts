import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { isDead, lineageOf, membersOf, standingOf, toUnits, withChanges } from '#protocol/authority';
import { DEFAULT_POLICY, intersect } from '#protocol/wire';
import { mapMembers } from '../src/authority/lineage.ts';

const SEEDED = { seed: 20_260_319, numRuns: 1500 };
const NOW = 1000;
const ALL = ['READ:crm', 'READ:fs'];
const ACTIONS = ['READ:crm', 'READ:crm:rev', 'READ:crm:rev:q4', 'READ:crm:leads', 'READ:fs', 'READ:fs:docs'];

const allows = (scope, action) => scope.some((held) => `${action}:`.startsWith(`${held}:`));
const actionsIn = (scope) => ACTIONS.filter((action) => allows(scope, action));

/** Mostly the healthy value, or hardly any generated agent would have authority to lose. */
const mostly = (usual, unusual) =>
  fc.oneof({ weight: 6, arbitrary: fc.constant(usual) }, { weight: 1, arbitrary: unusual });

const scope = fc.oneof(fc.constant(ALL), fc.subarray(ACTIONS, { minLength: 1 }));
const event = fc
  .record({
    kind: fc.constantFrom('narrow', 'narrow', 'narrow', 'revoke', 'terminate', 'seal'),
    scope,
    position: fc.integer({ min: 1, max: 50 }),
    deadline: fc.constantFrom(NOW, NOW + 10, NOW + 20),
  })
  .map((drawn) => ({
    ...drawn,
    id: `event-${drawn.position}`,
    scope: drawn.kind === 'narrow' ? drawn.scope : null,
    deadline: drawn.kind === 'seal' ? NOW : drawn.deadline,
    at: NOW,
    byAdmin: false,
  }));
const facts = fc.record({
  authorityScope: scope,
  declaredScope: fc.option(scope, { freq: 12 }),
  bindingPosition: fc.integer({ min: 0, max: 25 }),
  events: mostly([], fc.array(event, { minLength: 1, maxLength: 2 })),
  expiresAt: mostly(NOW + 100, fc.constantFrom(NOW, NOW + 15, NOW + 30)),
  points: mostly(40, fc.constantFrom(5, 20, 90)),
});
const lineage = fc
  .record({
    grants: scope,
    disabled: mostly(false, fc.boolean()),
    agents: fc.array(facts, { minLength: 2, maxLength: 4 }),
    branch: fc.oneof(fc.constant([]), fc.array(facts, { minLength: 1, maxLength: 2 })),
    joinAt: fc.nat(),
  })
  .map(({ grants, disabled, agents, branch, joinAt }) => ({
    now: NOW,
    policy: DEFAULT_POLICY,
    principal: { id: 'person', uri: 'user://example.com/analyst-7', grants, disabled },
    ...coSponsored(agents.map(agentFrom), branch, 1 + (joinAt % (agents.length - 1))),
  }));

/** Grows a second branch from the root, whose tip co-sponsors the agent at depth `joinAt`. */
function coSponsored(line, branch, joinAt) {
  const ids = branch.map((_, index) => `co-${index}`);
  const coAncestors = branch.map((drawn, index) => ({
    ...agentFrom(drawn, index + 1),
    id: ids[index],
    path: [line[0].id, ...ids.slice(0, index + 1)],
    born: index + 1,
  }));
  const agents = line.map((agent) => ({
    ...agent,
    coSponsors: agent.depth === joinAt ? ids.slice(-1) : [],
    coAncestors: agent.depth >= joinAt ? ids : [],
  }));
  return { agents, coAncestors };
}

function agentFrom({ points, events, ...drawn }, depth) {
  const trust = { eBase: toUnits(points), risk: 0, lineage: 'divergent' };
  const ordered = events.toSorted((a, b) => a.position - b.position);
  const cap = ordered.reduce(capAfter, null);
  return {
    ...drawn,
    id: `agent-${depth}`,
    depth,
    path: Array.from({ length: depth + 1 }, (_, above) => `agent-${above}`),
    born: depth * 10,
    coSponsors: [],
    coAncestors: [],
    entryTerms: {},
    declaredTerms: {},
    task: { contract: null },
    approvedBy: [],
    trust,
    bonded: 0,
    heldIntentId: null,
    events: ordered,
    cap,
  };
}

function capAfter(cap, { scope: limit }) {
  return limit ? intersect(cap ?? limit, limit) : cap;
}

/** The lineage after one more event, the newest of all, on one of its members. */
function struck(before, place, drawn) {
  const members = membersOf(before);
  const { id } = members[place % members.length];
  const after = withChanges(before, {
    events: new Map([[id ?? before.principal.id, [{ ...drawn, id: 'newest', position: 100 }]]]),
    agents: new Map(),
    places: new Map(),
    principals: new Map(),
    refunds: new Map(),
  });
  return mapMembers(after, (agent) =>
    agent.id === id ? { ...agent, cap: capAfter(agent.cap, drawn) } : agent,
  );
}

test('an authorized agent may do just what every entry, cap, intent and grant of its lineage allows', () => {
  const authorized = { alone: 0, coSponsored: 0 };
  const property = fc.property(lineage, (drawn) => {
    const { effective, refusal } = standingOf(drawn);
    const limits = [...drawn.agents, ...drawn.coAncestors].flatMap((each) => [
      each.authorityScope,
      each.cap ?? ALL,
      each.declaredScope,
    ]);
    limits.push(drawn.principal.disabled ? [] : drawn.principal.grants);
    const allowed = ACTIONS.filter((action) => !refusal && limits.every((limit) => allows(limit, action)));
    expect(actionsIn(effective)).toEqual(allowed);
    if (allowed.length > 0) authorized[drawn.coAncestors.length > 0 ? 'coSponsored' : 'alone']++;
  });
  fc.assert(property, SEEDED);
  expect(authorized.alone).toBeGreaterThan(100);
  expect(authorized.coSponsored).toBeGreaterThan(30);
});

test('an event never adds authority, revives an agent or puts off a deadline', () => {
  const property = fc.property(lineage, fc.nat(), event, (drawn, place, newest) => {
    const before = standingOf(drawn);
    const after = standingOf(struck(drawn, place, newest));
    expect(actionsIn(before.effective)).toEqual(expect.arrayContaining(actionsIn(after.effective)));
    expect(actionsIn(before.ceiling)).toEqual(expect.arrayContaining(actionsIn(after.ceiling)));
    expect(isDead(before.status) && !isDead(after.status)).toBe(false);
    expect(before.status === 'grace' && !isDead(after.status) && !(after.at <= before.at)).toBe(false);
    expect(after.status === 'active' && before.status !== 'active').toBe(false);
  });
  fc.assert(property, SEEDED);
});

test('time alone never adds authority or revives an agent', () => {
  const property = fc.property(lineage, fc.integer({ min: 1, max: 40 }), (drawn, wait) => {
    const [before, after] = [standingOf(drawn), standingOf({ ...drawn, now: NOW + wait })];
    expect(actionsIn(before.effective)).toEqual(expect.arrayContaining(actionsIn(after.effective)));
    expect(isDead(before.status) && !isDead(after.status)).toBe(false);
  });
  fc.assert(property, SEEDED);
});

test('below a suspended or terminated ancestor the ceiling is empty, and check 3 fails', () => {
  const isOrphan = (drawn) =>
    membersOf(drawn)
      .slice(0, -1)
      .some((ancestor) => isDead(standingOf(lineageOf(drawn, ancestor)).status));
  const property = fc.property(lineage.filter(isOrphan), (drawn) => {
    expect(standingOf(drawn)).toMatchObject({
      ceiling: [],
      effective: [],
      refusal: { code: 'DELEGATION_LEGITIMACY_FAILURE', reason: 'parent_intent_not_bound' },
    });
  });
  fc.assert(property, { ...SEEDED, numRuns: 300 });
});

test('grace ends at the deadline itself, not a moment later', () => {
  const healthy = { authorityScope: ALL, declaredScope: ALL, bindingPosition: 0, events: [], points: 40 };
  const agents = [0, 1].map((depth) => agentFrom({ ...healthy, expiresAt: Infinity }, depth));
  const pair = {
    policy: DEFAULT_POLICY,
    principal: { grants: ALL, disabled: false },
    agents,
    coAncestors: [],
  };
  const narrowed = struck(pair, 0, { kind: 'narrow', scope: ['READ:fs'], at: NOW, deadline: NOW + 10 });
  const statusAt = (now) => standingOf({ ...narrowed, now }).status;
  expect([NOW, NOW + 9, NOW + 10].map(statusAt)).toEqual(['grace', 'grace', 'suspended']);
});
