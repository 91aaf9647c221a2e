import { legible, subjectOf } from '#protocol/authority';
import type { AuthorityEvent, Lineage, RootPrincipalState, Trust } from '#protocol/authority';
import { mapNonEmpty } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { notFound } from '../../platform/http/problem.ts';
import { storedPolicy } from '../zone/stored-policy.ts';
import { viewOf, type View } from '../zone/view.ts';
import type { AgentRecord } from './agent-record.ts';
import { eventsWeightOf, rememberWeight } from './weights.ts';
import { fromEventCopy, fromStoredFold } from '../schema/events.ts';
import type { Row } from '../schema/rows.ts';

export type AgentLineage = Lineage<AgentRecord> & { keyVersion?: number; view?: View };

type RootPrincipal = RootPrincipalState & Pick<Trust, 'eBase' | 'risk'>;

type EventRow = Omit<AuthorityEvent, 'undoes'> & Pick<Row<'Event'>, 'undoes'>;

interface AgentRow
  extends Omit<Row<'Agent'>, 'path'>, Pick<AgentRecord, 'path' | 'lapsedBonds' | 'heldMarks'> {
  events: EventRow[] | null;
  /** On a root only. */
  rootPrincipal: RootPrincipal | null;
  /** On the first row only. */
  zone: { now: number; keyVersion: number; policy: string; view: View } | null;
}

/**
 * Reads agents with their ancestors, events, principal, policy and the time. It is one statement, so it sees
 * one instant. Lineages come back in the order of `ids`, without those that do not exist. Two lineages with a
 * common ancestor share its record.
 */
export async function loadLineages(sql: Sql, ids: readonly string[]): Promise<AgentLineage[]> {
  const rows = await sql<AgentRow[]>`
    with clock as materialized (select clock_timestamp() as now),
    -- One plan serves for long, and may be made for an empty table. Each "order by" picks the right index even then.
    members as materialized (
      select array(select unnest(path || co_ancestors) from agents where id = any (${ids}::uuid[]) order by id) as ids
    ),
    nodes as not materialized (select * from agents where id = any ((select ids from members)::uuid[]) order by id),
    -- An agent's past events are read only while it, or a node below it, has yet to fold them.
    unfolded as materialized (
      select member,
        min(seen) filter (where dormant_as is null) as scoped_after,
        min(seen) filter (where dormant_as is distinct from 'terminated') as others_after
      from nodes, greatest(anchor, (fold ->> 'through')::bigint) as seen, unnest(path || co_ancestors) as member
      group by member
    )
    select nodes.*,
      case when row_number() over () = 1 then (
        select json_build_object(
          'now', floor(extract(epoch from now) * 1000), 'keyVersion', key_version, 'policy', policy::text,
          'view', ${viewOf(sql)})
        from zone
      ) end as zone,
      -- Most agents have no events. If none of these has, nothing reads the table "unfolded", and it is never built.
      -- PostgreSQL may answer a plain EXISTS by hashing every event, so this asks for one row.
      case when (select true from events where agent_id = nodes.id limit 1) or parent_id is null and exists (
        select from events
        where case when agent_id is null then principal_id end = nodes.root_principal_id and position > nodes.born
      ) then (
        select json_agg(json_build_object(
          'id', id, 'position', position, 'kind', kind, 'scope', scope, 'undoes', undoes,
          'byAdmin', by_admin, 'byPrincipal', by_principal,
          'at', round(extract(epoch from created_at) * 1000),
          'deadline', round(extract(epoch from deadline) * 1000)) order by position)
        from unfolded, lateral (
          select * from events
          where agent_id = nodes.id and kind in ('narrow', 'amend') and position > scoped_after
          union all
          select * from events
          where agent_id = nodes.id and principal_id = nodes.root_principal_id
            and kind not in ('narrow', 'amend') and position > least(nodes.anchor, others_after)
          union all
          select * from events
          where nodes.parent_id is null and case when agent_id is null then principal_id end = nodes.root_principal_id
            and kind in ('narrow', 'amend')
            and position > least(coalesce((nodes.fold ->> 'through')::bigint, nodes.born), scoped_after)
          union all
          select * from events
          where nodes.parent_id is null and agent_id is null and principal_id = nodes.root_principal_id
            and kind not in ('narrow', 'amend') and position > nodes.born
          -- The offset keeps each position a bound of its index scan, and not a filter after it.
          offset 0) as own
        where member = nodes.id
      ) end as events,
      case when bonded = 0 then 0 else (
        select coalesce(sum(stake), 0) from (
          select stake from agents as child
          where child.parent_id = nodes.id and not child.bond_released and child.expires_at <= now
          order by child.expires_at) as lapsed
      ) end as lapsed_bonds,
      case when parent_id is null or quarantine then (
        select json_agg(json_build_object('name', name, 'below', below, 'actionId', action_id, 'position', position))
        from marks where holder_id = nodes.id
      ) end as held_marks,
      case when parent_id is null then (
        select json_build_object(
          'id', id, 'uri', uri, 'type', type, 'grants', grants, 'disabled', disabled, 'eBase', e_base,
          'risk', risk, 'coherenceMode', coherence_mode, 'sameAs', same_as, 'adminTerms', admin_terms)
        from principals where id = nodes.root_principal_id
      ) end as root_principal
    from nodes, clock`.execute();
  return assemble(rows, ids);
}

/** By agent id. One may be missing: an erasure deletes a tree's agents a moment before their other rows. */
export async function lineagesById(sql: Sql, ids: readonly string[]): Promise<Map<string, AgentLineage>> {
  const lineages = await loadLineages(sql, ids);
  return new Map(lineages.map((lineage) => [subjectOf(lineage).id, lineage]));
}

export async function loadLineage(sql: Sql, id: string): Promise<AgentLineage> {
  const [lineage] = await loadLineages(sql, [id]);
  if (!lineage) throw notFound('agent');
  return lineage;
}

function assemble(rows: readonly AgentRow[], ids: readonly string[]): AgentLineage[] {
  const zone = rows.find((row) => row.zone)?.zone;
  if (!zone) return [];
  const { now, keyVersion, view } = zone;
  const policy = storedPolicy(zone.policy);
  const records = new Map(rows.map((row) => [row.id, recordOf(row)]));
  const weights = new Map(
    Array.from(records.values(), (agent) => [agent, agent.weight + eventsWeightOf(agent)]),
  );
  const principals = new Map(rows.map((row) => [row.id, row.rootPrincipal]));
  const find = (id: string): AgentRecord => {
    const record = records.get(id);
    // Skipping an ancestor would skip its revocation too.
    if (!record) throw new Error(`The agent ${id} has been deleted from above its descendants.`);
    return record;
  };
  return ids.flatMap((id) => {
    const agent = records.get(id);
    if (!agent) return [];
    const [agents, coAncestors] = [mapNonEmpty(agent.path, find), agent.coAncestors.map(find)];
    const principal = principals.get(agent.path[0]);
    if (!principal) throw new Error(`The root principal of agent ${id} has been deleted.`);
    const bytes = [...agents, ...coAncestors].reduce((sum, member) => sum + (weights.get(member) ?? 0), 0);
    rememberWeight(id, principal.id, bytes);
    return [{ now, policy, principal, keyVersion, view, agents, coAncestors }];
  });
}

/** Written out, since copying a row this wide with a spread costs more than the decision that reads it. */
function recordOf(row: AgentRow): AgentRecord {
  const { eBase, risk } = row.rootPrincipal ?? row;
  return {
    id: row.id,
    rootPrincipalId: row.rootPrincipalId,
    path: row.path,
    coAncestors: row.coAncestors,
    openedBy: row.openedBy,
    born: row.born,
    requestHash: row.requestHash,
    principal: row.principal,
    purpose: row.purpose,
    instructionHash: row.instructionHash,
    authorityScope: row.authorityScope,
    entryTerms: row.entryTerms,
    coSponsors: row.coSponsors,
    quarantine: row.quarantine,
    maxDepth: row.maxDepth,
    coherenceMode: row.coherenceMode,
    custody: row.custody,
    publicKey: row.publicKey,
    entryHash: row.entryHash,
    entryTimestamp: row.entryTimestamp,
    sealedKey: row.sealedKey,
    credentialEpoch: row.credentialEpoch,
    cap: row.cap,
    declaredScope: row.declaredScope,
    declaredTerms: row.declaredTerms,
    raisedBudget: row.raisedBudget,
    approvedBy: row.approvedBy,
    intentId: row.intentId,
    heldIntentId: row.heldIntentId,
    stake: row.stake,
    bondReleased: row.bondReleased,
    lapsedBonds: row.lapsedBonds,
    originTupleId: row.originTupleId,
    recordedStatus: row.recordedStatus,
    task: row.task,
    dormantAs: row.dormantAs,
    weight: row.weight,
    heldMarks: row.heldMarks,
    depth: row.path.length - 1,
    createdAt: row.createdAt.getTime(),
    expiresAt: row.expiresAt.getTime(),
    events: row.events?.map(eventOf) ?? [],
    fold: row.fold && fromStoredFold(row.fold),
    bindingPosition: row.anchor,
    trust: { eBase, risk, lineage: row.lineage },
    bonded: row.bonded - row.lapsedBonds,
  } satisfies Record<Exclude<keyof AgentRecord, 'pastLapse'>, unknown>;
}

function eventOf(row: EventRow): AuthorityEvent {
  return legible({ ...row, undoes: row.undoes && fromEventCopy(row.undoes) });
}
