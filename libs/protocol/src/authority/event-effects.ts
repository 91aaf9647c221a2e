import type { EventKind } from '../wire/vocabulary.ts';

/** All that the Oracle must know about one kind of event. */
interface EventEffects {
  /**
   * What it does to the agent that it is on.
   * - `caps`: the agent keeps only what the event's scope covers.
   * - `disputes`: the agent cannot act, and is suspended at the deadline unless a new intent is approved.
   */
  onAgent: 'none' | 'caps' | 'disputes' | 'suspends' | 'terminates';
  /**
   * What it does to the descendants that exist by then.
   * - `must_fit`: those whose intent does not fit the event's scope enter grace. Only such an event has a scope.
   * - `grace`: all of them enter grace, and are suspended at the deadline.
   * - `blocked`: they cannot act while it lasts, but need not declare again.
   */
  onDescendants: 'must_fit' | 'grace' | 'blocked' | 'terminated';
  /** Its deadline: at once, or after the policy's `grace_seconds` or `dispute_seconds`. */
  deadline: 'now' | 'grace' | 'dispute';
  /** No reinstatement can undo it. */
  isFinal: boolean;
  /** It hides the records of the subtree from all but the forensics role. */
  seals: boolean;
  /** A task that it ends counts as finished, and can be attested. Otherwise the task is cut off. */
  finishesTask: boolean;
}

/** Every kind in `EVENT_KINDS`. One that is added there does not compile until it is defined here. */
const EVENT_EFFECTS = {
  narrow: {
    onAgent: 'caps',
    onDescendants: 'must_fit',
    deadline: 'grace',
    isFinal: false,
    seals: false,
    finishesTask: false,
  },
  amend: {
    onAgent: 'none',
    onDescendants: 'must_fit',
    deadline: 'grace',
    isFinal: false,
    seals: false,
    finishesTask: false,
  },
  revoke: {
    onAgent: 'suspends',
    onDescendants: 'grace',
    deadline: 'grace',
    isFinal: false,
    seals: false,
    finishesTask: false,
  },
  terminate: {
    onAgent: 'terminates',
    onDescendants: 'grace',
    deadline: 'grace',
    isFinal: true,
    seals: false,
    finishesTask: true,
  },
  seal: {
    onAgent: 'terminates',
    onDescendants: 'grace',
    deadline: 'now',
    isFinal: true,
    seals: true,
    finishesTask: false,
  },
  reinstate: {
    onAgent: 'none',
    onDescendants: 'terminated',
    deadline: 'now',
    isFinal: false,
    seals: false,
    finishesTask: false,
  },
  lockdown: {
    onAgent: 'suspends',
    onDescendants: 'grace',
    deadline: 'now',
    isFinal: true,
    seals: false,
    finishesTask: false,
  },
  dispute: {
    onAgent: 'disputes',
    onDescendants: 'blocked',
    deadline: 'dispute',
    isFinal: false,
    seals: false,
    finishesTask: false,
  },
} as const satisfies Record<EventKind, EventEffects>;

/** The kinds that have all of these effects. */
export type KindsWith<Effects extends Partial<EventEffects>> = {
  [Kind in EventKind]: (typeof EVENT_EFFECTS)[Kind] extends Effects ? Kind : never;
}[EventKind];

const BY_KIND = new Map<string, EventEffects>(Object.entries(EVENT_EFFECTS));

interface OfKind {
  kind: EventKind;
}

export function hasKnownKind({ kind }: OfKind): boolean {
  return BY_KIND.has(kind);
}

/** A stored kind that this version does not know counts as a revocation. */
export function effectsOf({ kind }: OfKind): EventEffects {
  return BY_KIND.get(kind) ?? EVENT_EFFECTS.revoke;
}

/** A filter for the events that do this to their own agent. */
export function onAgent(effect: EventEffects['onAgent']): (event: OfKind) => boolean {
  return (event) => effectsOf(event).onAgent === effect;
}

export function hasScope(event: OfKind): boolean {
  return effectsOf(event).onDescendants === 'must_fit';
}

export function onlyBlocksDescendants(event: OfKind): boolean {
  return effectsOf(event).onDescendants === 'blocked';
}

/** A lockdown is aimed at a person, so the roots that it stops are among those that it affects. */
export function countsRoots({ kind }: OfKind): boolean {
  return kind === 'lockdown';
}

export function terminatesDescendants(event: OfKind): boolean {
  return effectsOf(event).onDescendants === 'terminated';
}
