// TA §15.3: what is left to read of a sealed agent without the forensics role.
import type { Lineage } from '../authority/lineage.ts';
import { standingOf } from '../authority/standing.ts';
import type { Agent } from '../wire/agents.ts';
import type { Cascade } from '../wire/cascades.ts';
import type { Refusal } from '../wire/refusal.ts';
import { mayReadSealed, type Actor } from './access.ts';

const PUBLIC_OF_AGENT = [
  'id',
  'principal',
  'chain_id',
  'parent_id',
  'root_principal',
  'opened_by',
  'depth',
  'status',
  'sealed',
  'disputed',
  'co_sponsors',
  'quarantine',
  'grace_deadline',
  'max_depth',
  'coherence_mode',
  'key_custody',
  'public_key',
  'created_at',
  'expires_at',
  'provenance_ref',
  'entry_hash',
  'trust',
  'bond',
] as const;

const PUBLIC_OF_CASCADE = [
  'id',
  'kind',
  'agent_id',
  'principal_id',
  'actor',
  'dry_run',
  'status',
  'created_at',
  'deadline',
  'affected',
  'in_grace',
  'undone',
  'repeated',
  'reason_recorded',
] as const;

/** This holds for the sealed agent itself too: its credential may be what was stolen. */
export function isWithheld(reader: Actor, lineage: Lineage): boolean {
  return !mayReadSealed(reader) && standingOf(lineage).sealed;
}

/** A retry normally gets the first answer again. If a seal now hides that answer, it gets this refusal instead. */
export function refusalToRepeat(reader: Actor, lineage: Lineage): Refusal | undefined {
  return isWithheld(reader, lineage) ? standingOf(lineage).refusal : undefined;
}

/** Only the members named above get out, so one that is added later is hidden until it is named. */
export function withheldAgent(agent: Agent): Agent {
  return {
    ...pick(agent, PUBLIC_OF_AGENT),
    withheld: 'sealed',
    purpose: '',
    instruction: null,
    instruction_hash: null,
    authority_scope: [],
    ceiling: [],
    effective_scope: [],
    terms: {},
    marks: [],
    marked_by: {},
    intent: null,
    held_intent_id: null,
  };
}

/** Hides the scope and reason of a cascade on a sealed agent. The seal itself is shown whole. */
export function withheldCascade(cascade: Cascade): Cascade {
  if (cascade.kind === 'seal') return cascade;
  return { ...pick(cascade, PUBLIC_OF_CASCADE), withheld: 'sealed', scope: null, reason: '' };
}

function pick<Whole, Name extends keyof Whole>(whole: Whole, names: readonly Name[]): Pick<Whole, Name> {
  return Object.fromEntries(names.map((name) => [name, whole[name]])) as Pick<Whole, Name>;
}
