import type { Intent, LedgerItem, Tuple } from '../api/types.ts';
import { asksForApproval } from '../ui/held.tsx';
import { count, nameOf, sentence } from '../ui/words.ts';

export interface Summary {
  title: string;
  /** It may hold users' text. */
  detail: string;
  /** For a badge. */
  state?: string;
}

type EventData = Extract<Tuple, { tuple_type: 'SYSTEM' }>['tuple_data'];
type Details = EventData['details'];

const WITHHELD = {
  sealed: 'It needs the forensics role.',
  erased: 'Its retention ran out. Its hash stays in the log.',
  unreadable: 'It was damaged in the database.',
};

const CAUSES: Record<Extract<Tuple, { tuple_type: 'DCTX' }>['tuple_data']['cause'], string> = {
  bound: 'Its intent was bound',
  gated: 'The gate permitted a call',
  grace: 'An order above it began a grace period',
  disputed: 'Its task was disputed',
  petitioned: 'It asked for an amendment',
  suspended: 'The agent was suspended',
  terminated: 'The agent was terminated',
  expired: 'The agent expired',
  cut_off: 'It was sealed, or an ancestor was reinstated',
  passed: 'A verifier passed it',
  failed: 'A verifier failed it',
};

/** The members of a SYSTEM tuple that say most, in order. */
const TELLING = ['kind', 'agent_status', 'tool', 'code', 'purpose', 'principal', 'name', 'reason', 'note'];

/** The events whose `decision` is only RECORDED, and whose yes or no lies in their details. */
const OUTCOMES: Partial<Record<EventData['event'], (details: Details) => string | undefined>> = {
  'intent.reviewed': ({ approved }) => (approved ? 'approved' : 'denied'),
  'intent.withdrawn': () => 'withdrawn',
  'approval.voted': ({ vote }) => (Object(vote).approve ? 'approved' : 'denied'),
  'finding.reviewed': ({ confirmed }) => (confirmed ? 'confirmed' : 'dismissed'),
  'rules.matched': rulingOf,
  'action.observed': ({ would_refuse }) => (would_refuse ? 'would_refuse' : 'would_permit'),
  'refusals.counted': () => 'denied',
  'tuple.accepted': ({ shortfalls }) => (Object(shortfalls).length > 0 ? 'falls_short' : 'accepted'),
  'agent.status_changed': ({ agent_status }) => String(agent_status),
  'agent.blocked': () => 'blocked',
  'agent.unblocked': () => 'unblocked',
  'agent.reinstated': () => 'reinstated',
  'principal.changed': switchOf,
  'webhook.changed': switchOf,
  'agreement.changed': ({ suspended }) => (suspended ? 'suspended' : 'active'),
};

export function summaryOfItem({ tuple, withheld = 'unreadable' }: LedgerItem): Summary {
  return tuple ? summaryOf(tuple) : { title: 'Withheld', detail: WITHHELD[withheld], state: withheld };
}

export function summaryOf(tuple: Tuple): Summary {
  switch (tuple.tuple_type) {
    case 'CONTRACT':
      return {
        title: `Contract, revision ${tuple.tuple_data.revision}`,
        detail: tuple.tuple_data.purpose,
        state: 'bound',
      };
    case 'DCT': {
      const data = tuple.tuple_data;
      if (data.kind === 'action') return { title: 'Token for one call', detail: data.tool };
      return { title: 'Delegation', detail: `${nameOf(data.delegator)} to ${nameOf(data.subject)}` };
    }
    case 'DCTX': {
      const { state, cause } = tuple.tuple_data;
      return { title: 'Task state', detail: CAUSES[cause], state };
    }
    case 'EVIDENCE':
      return {
        title: 'Evidence',
        detail: `Signed by ${nameOf(tuple.issuer)}`,
        state: tuple.tuple_data.outcome,
      };
    case 'ATTEST':
      return {
        title: 'Verdict',
        detail: `Signed by ${nameOf(tuple.issuer)}`,
        state: tuple.tuple_data.verdict,
      };
    case 'DISPUTE':
      return { title: 'Dispute', detail: tuple.tuple_data.reason, state: 'disputed' };
    case 'SYSTEM':
      return summaryOfEvent(tuple.tuple_data);
    default:
      return { title: 'Unknown tuple', detail: WITHHELD.unreadable };
  }
}

function summaryOfEvent({ event, decision, details, actor }: EventData): Summary {
  const told = TELLING.map((name) => details[name]).filter((value) => typeof value === 'string');
  if (Array.isArray(details.members)) told.push(count(details.members.length, 'agent'));
  if (typeof details.omitted === 'number')
    told.push(`${details.total} so far, ${details.omitted} without a record`);
  told.push(...rulesIn(details).map(({ name, effect, mode }) => `${name} (${effect}, ${mode})`));
  if (actor && (told.length === 0 || 'note' in details)) told.unshift(`By ${nameOf(actor.principal)}`);
  if (event === 'action.denied' && asksForApproval(details.code))
    return { title: 'Action held', detail: told.join(' · '), state: 'held' };
  return {
    title: sentence(event.replace(/^security\./, '')),
    detail: told.join(' · '),
    state: decision === 'RECORDED' ? OUTCOMES[event]?.(details) : decision,
  };
}

function switchOf({ disabled }: Details): string {
  return disabled ? 'disabled' : 'enabled';
}

function rulesIn({ rules }: Details): Intent['rules'] {
  return Array.isArray(rules) ? rules : [];
}

/** The strictest wins, as it did then. One that could not be evaluated holds. */
function rulingOf(details: Details): string {
  const enforced = rulesIn(details).filter(({ mode }) => mode === 'enforce');
  const effects = enforced.map(({ effect, error }) => (error ? 'review' : effect));
  if (effects.includes('deny')) return 'denied';
  if (effects.includes('review')) return 'held';
  return effects.includes('narrow') ? 'narrowed' : 'observed';
}
