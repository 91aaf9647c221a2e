import type { Policy } from '../api/types.ts';
import { count, figure, sentence } from '../ui/words.ts';

export type Value = string | number | boolean | null;

/** Such as `trust.tiers.analyst`. */
type PathsOf<Of> = {
  [Name in keyof Of & string]: Of[Name] extends Value ? Name : `${Name}.${PathsOf<Of[Name]>}`;
}[keyof Of & string];
export type Path = PathsOf<Policy>;

export const TOPICS = {
  purpose: 'The purpose check',
  chains: 'Chains and their keys',
  deadlines: 'Deadlines',
  trust: 'Trust',
  swarms: 'Swarms',
  upkeep: 'Load and retention',
};
export type Topic = keyof typeof TOPICS;

export interface Setting {
  topic: Topic;
  label: string;
  /** `days` may be left empty, for ever. A list is a choice among its members. */
  kind: 'seconds' | 'days' | 'number' | 'flag' | readonly string[];
  meaning: string;
  /** What someone should know before they make this change. */
  warn?(after: Policy, before: Policy): string | false;
}

const tier = (name: string, effect: string): Setting => ({
  topic: 'trust',
  label: `${name} tier`,
  kind: 'number',
  meaning: `The trust at which it begins. ${effect}`,
  warn: childrenCannotSpawn,
});

/** A new setting does not compile until it is explained here. */
export const SETTINGS: Record<Path, Setting> = {
  'coherence.mode': {
    topic: 'purpose',
    label: 'Mode',
    kind: ['enforce', 'review', 'record'],
    meaning:
      'Enforce denies a failure and holds a doubt. Review holds both. Record only writes the result down.',
    warn: ({ coherence }) =>
      coherence.mode === 'record' &&
      'No purpose will be denied or held, unless its principal or chain has a stricter mode.',
  },
  'coherence.threshold': {
    topic: 'purpose',
    label: 'Least similarity',
    kind: 'number',
    meaning: 'A purpose that is less like the one above it fails. From 0 to 1.',
  },
  'coherence.min_confidence': {
    topic: 'purpose',
    label: 'Least confidence',
    kind: 'number',
    meaning: 'A score that is less sure counts as a doubt. From 0 to 1.',
  },
  default_ttl_seconds: {
    topic: 'chains',
    label: 'Usual lifetime',
    kind: 'seconds',
    meaning: 'How long a new chain lives, unless it names a lifetime.',
  },
  max_ttl_seconds: {
    topic: 'chains',
    label: 'Longest lifetime',
    kind: 'seconds',
    meaning: 'The most that one opening or renewal can give.',
  },
  default_max_depth: {
    topic: 'chains',
    label: 'Usual depth',
    kind: 'number',
    meaning: 'How many levels of agents a new chain may have, unless it names a depth of up to 10.',
  },
  proof_ttl_seconds: {
    topic: 'chains',
    label: 'Life of a trust proof',
    kind: 'seconds',
    meaning: 'Whoever checks a proof offline may accept it this long after a revocation. At most 10 seconds.',
  },
  access_token_ttl_seconds: {
    topic: 'chains',
    label: 'Life of an OAuth token',
    kind: 'seconds',
    meaning:
      'A server that does not introspect may accept one this long after a revocation. At most an hour.',
  },
  require_self_held_keys: {
    topic: 'chains',
    label: 'Agents must hold their own keys',
    kind: 'flag',
    meaning: 'Refuses a spawn that brings no public key.',
    warn: (after) =>
      after.require_self_held_keys && 'Every program that spawns without a key will be refused.',
  },
  grace_seconds: {
    topic: 'deadlines',
    label: 'Grace period',
    kind: 'seconds',
    meaning: 'The time to declare again after an order that sets none of its own. 0 suspends at once.',
  },
  approval_ttl_seconds: {
    topic: 'deadlines',
    label: 'Time for an approval',
    kind: 'seconds',
    meaning: 'The time to gather an approval, and to use it.',
  },
  evidence_seconds: {
    topic: 'deadlines',
    label: 'Time for evidence',
    kind: 'seconds',
    meaning: "With no report from its monitor after this long, a call's outcome is unknown.",
  },
  dispute_seconds: {
    topic: 'deadlines',
    label: 'Time for a dispute',
    kind: 'seconds',
    meaning: 'The time to agree on an amended contract, before a disputed task halts.',
  },
  'trust.tiers.observer': tier('Observer', 'An agent with less has no authority.'),
  'trust.tiers.analyst': tier('Analyst', 'Each tier must begin above the one before.'),
  'trust.tiers.operator': tier('Operator', 'It matters only if spawning needs it.'),
  'trust.tiers.admin': tier('Admin', 'It has nothing to do with the admin role.'),
  'trust.min_delegation_tier': {
    topic: 'trust',
    label: 'Tier needed to spawn',
    kind: ['analyst', 'operator', 'admin'],
    meaning: 'It holds for running agents too: the children of one in a lower tier lose their authority.',
    warn: childrenCannotSpawn,
  },
  'trust.principal_e_base': {
    topic: 'trust',
    label: 'Trust of a new principal',
    kind: 'number',
    meaning: 'Its roots share it. From 0 to 100.',
    warn: childrenCannotSpawn,
  },
  'trust.tether_cap': {
    topic: 'trust',
    label: 'Most trust of a child',
    kind: 'number',
    meaning: "A child starts with its parent's trust, up to this, until an admin untethers it.",
    warn: childrenCannotSpawn,
  },
  'trust.min_stake': {
    topic: 'trust',
    label: 'Least stake',
    kind: 'number',
    meaning: 'The trust that a parent puts up for each child, unless it offers more.',
  },
  'swarm.response': {
    topic: 'swarms',
    label: 'Response',
    kind: ['alert', 'seal', 'off'],
    meaning:
      'For agents that together send out what none could alone. Alert asks a reviewer, Seal seals them, and Off does not look.',
    warn: ({ swarm }) =>
      swarm.response === 'seal' &&
      'The agents of each new finding will be sealed for good, before any person has looked.',
  },
  'swarm.window_seconds': {
    topic: 'swarms',
    label: 'Window',
    kind: 'seconds',
    meaning: 'How far back from an external call its data is traced.',
  },
  'swarm.min_agents': {
    topic: 'swarms',
    label: 'Fewest agents',
    kind: 'number',
    meaning: 'A finding needs at least this many.',
  },
  rate_limit_per_second: {
    topic: 'upkeep',
    label: 'Requests a second',
    kind: 'number',
    meaning: 'In each process: for each principal, and for all its agents together. 0 turns the limit off.',
  },
  retention_days: {
    topic: 'upkeep',
    label: 'Keep ended chains',
    kind: 'days',
    meaning: 'An ended chain is erased this long after its last record. At least 90 days.',
    warn: (after, before) =>
      (after.retention_days ?? Infinity) < (before.retention_days ?? Infinity) &&
      'Ended chains that are older than this already will be erased too. That cannot be undone.',
  },
};

export const TIME_UNITS = { day: 86_400, hour: 3600, minute: 60, second: 1 };

export function pathsOf(topic: Topic): Path[] {
  return (Object.keys(SETTINGS) as Path[]).filter((path) => SETTINGS[path].topic === topic);
}

export function valueAt(policy: Policy, path: Path): Value {
  return path.split('.').reduce((within, name) => Object(within)[name], Object(policy));
}

/** The largest that counts these seconds whole. */
export function unitOf(seconds: number): [name: string, seconds: number] {
  return (
    Object.entries(TIME_UNITS).find(([, size]) => seconds >= size && seconds % size === 0) ?? ['second', 1]
  );
}

export function inWords(policy: Policy, path: Path): string {
  const [value, { kind }] = [valueAt(policy, path), SETTINGS[path]];
  if (value === null) return 'For ever';
  if (typeof value === 'boolean') return value ? 'Yes' : 'No';
  if (typeof value === 'string') return sentence(value);
  if (kind === 'days') return count(value, 'day');
  // `figure` would round a fraction.
  if (kind !== 'seconds') return Number.isInteger(value) ? figure(value) : String(value);
  const [unit, size] = unitOf(value);
  return count(value / size, unit);
}

function childrenCannotSpawn({ trust }: Policy): string | false {
  const needed = trust.tiers[trust.min_delegation_tier];
  if (trust.principal_e_base < needed)
    return `Spawning will need a trust of ${needed}, which is more than a new principal has.`;
  return (
    trust.tether_cap < needed &&
    `Spawning will need a trust of ${needed}, which is more than a child can have.`
  );
}
