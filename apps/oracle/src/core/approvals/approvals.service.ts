import { Injectable } from '@nestjs/common';
import {
  hasRole,
  isEligible,
  isSelf,
  isSuperior,
  mayReadAgent,
  mayReadSealed,
  OVERSEERS,
  standingOf,
} from '#protocol/authority';
import type { Approval, ApprovalQuery, Page, Vote } from '#protocol/wire';
import { lineagesById, loadLineages, type AgentLineage } from '../../store/lineage/lineages.ts';
import type { Caller } from '../access/caller.ts';
import { reachesOf } from '../access/reach.ts';
import { Database } from '../../platform/database/database.ts';
import { numericCursor, scanPage } from '../../platform/http/paging.ts';
import { notFound } from '../../platform/http/problem.ts';
import { readApprovalBatch } from '../../store/approvals/approval-list.ts';
import { findApproval, type ApprovalRow } from '../../store/approvals/approval-record.ts';
import { Zone } from '../../store/zone/zone.ts';
import { approvalView, backgroundFor, groundsOf } from './approval-view.ts';

export interface ReadApproval {
  row: ApprovalRow;
  lineage: AgentLineage;
}

@Injectable()
export class ApprovalsService {
  constructor(
    private readonly database: Database,
    private readonly zone: Zone,
  ) {}

  async get(caller: Caller, id: string): Promise<Approval> {
    return this.view(caller, await this.find(caller, id));
  }

  async view(caller: Caller, found: ReadApproval): Promise<Approval> {
    const view = this.viewFor(caller, found);
    if (!mayReadIntent(caller, found)) return view;
    return (await backgroundFor(this.database.sql, caller, [view]))(view);
  }

  async find(caller: Caller, id: string): Promise<ReadApproval> {
    const row = await findApproval(this.database.prisma, id);
    const [lineage] = row ? await loadLineages(this.database.sql, [row.agentId]) : [];
    const found = row && lineage && { row, lineage };
    if (!found || !mayRead(caller, found)) throw notFound('approval');
    return found;
  }

  async list(caller: Caller, query: ApprovalQuery): Promise<Page<Approval>> {
    const { sql } = this.database;
    const { order, agent_id: agentId } = query;
    const readsAll = hasRole(caller, ...OVERSEERS);
    const reaches = await reachesOf(sql, caller, { readsAll, agentId, skipsSealed: true });
    // The caller's own queue adds nothing if it may read all that it asks for anyway.
    const isCovered = readsAll || (agentId !== undefined && reaches.length > 0);
    const search = { reaches, approver: isCovered ? undefined : voterOf(caller).approver };
    return scanPage(query, async (cursor, count) => {
      const batch = { after: numericCursor(cursor), order, count, readsSealed: mayReadSealed(caller) };
      const rows = await readApprovalBatch(sql, query, search, batch);
      const lineages = await lineagesById(
        sql,
        rows.map(({ agentId }) => agentId),
      );
      const found = rows.map((row) => {
        const lineage = lineages.get(row.agentId);
        const view =
          lineage && mayReadIntent(caller, { row, lineage })
            ? this.viewFor(caller, { row, lineage })
            : undefined;
        return {
          cursor: String(row.position),
          item: view && matches(view, query, caller) ? view : undefined,
        };
      });
      const withBackground = await backgroundFor(
        sql,
        caller,
        found.flatMap(({ item }) => item ?? []),
      );
      return found.map(({ cursor: position, item }) => ({
        cursor: position,
        item: item && withBackground(item),
      }));
    });
  }

  /** Only the approvers, the agent and its superiors see a call's arguments. Other readers see their salted hash. */
  private viewFor(caller: Caller, { row, lineage }: ReadApproval): Approval {
    const isParty =
      isEligible(row.record.requirements, voterOf(caller)) ||
      isSelf(caller, lineage) ||
      isSuperior(caller, lineage);
    const view = approvalView(this.zone, isParty ? row : { ...row, arguments: null }, lineage);
    return mayReadIntent(caller, { row, lineage }) ? { ...view, ...groundsOf(view, row, lineage) } : view;
  }
}

function matches({ status, votes }: Approval, query: ApprovalQuery, caller: Caller): boolean {
  const isDecided =
    status !== 'pending' || votes.some(({ approver }) => approver === voterOf(caller).approver);
  return (query.status ?? status) === status && (query.only !== 'decided' || isDecided);
}

/** A co-sponsor votes under its id, because an agent's URI is a label that others may share. */
export function voterOf({ kind, id, party, isAdmin }: Caller): Pick<Vote, 'approver' | 'is_admin'> {
  return { approver: kind === 'agent' ? id : party.principal, is_admin: isAdmin };
}

/** A monitor that waits for an approval may follow it, and learns no more of the agent's work than the call. */
function mayRead(caller: Caller, found: ReadApproval): boolean {
  const isWaiting = hasRole(caller, 'monitor') && found.row.monitorIds.includes(caller.id);
  return mayReadIntent(caller, found) || (isWaiting && !standingOf(found.lineage).sealed);
}

function mayReadIntent(caller: Caller, { row, lineage }: ReadApproval): boolean {
  if (standingOf(lineage).sealed) return mayReadSealed(caller);
  return isEligible(row.record.requirements, voterOf(caller)) || mayReadAgent(caller, lineage);
}
