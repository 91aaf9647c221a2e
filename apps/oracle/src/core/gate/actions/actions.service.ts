import { Injectable } from '@nestjs/common';
import { isWithheld, mayCheck, mayReadTasks } from '#protocol/authority';
import type { Action, ActionQuery, Budget, Page, Usage, UsageQuery } from '#protocol/wire';
import { lineagesById, loadLineage, type AgentLineage } from '../../../store/lineage/lineages.ts';
import type { Caller } from '../../access/caller.ts';
import { Database } from '../../../platform/database/database.ts';
import { badCursor, scanPage } from '../../../platform/http/paging.ts';
import { notFound } from '../../../platform/http/problem.ts';
import { tuplesById } from '../../../store/ledger/tuple-reads.ts';
import { readActionBatch, type ActionCursor } from '../../../store/gate/action-list.ts';
import { readAction, tupleIdsOf, type ActionRecord } from '../../../store/gate/action-record.ts';
import { readUsage } from '../../../store/gate/usage.ts';
import { assertNotSealed } from '../../access/superiors.ts';
import { actionSearchFor } from './action-search.ts';
import { actionView } from './action-view.ts';
import { budgetsFor } from '../../access/budgets.ts';

interface ReadAction {
  action: ActionRecord;
  lineage: AgentLineage;
}

@Injectable()
export class ActionsService {
  constructor(private readonly database: Database) {}

  async get(caller: Caller, id: string): Promise<Action> {
    const action = await readAction(this.database.sql, id);
    const found = action && { action, lineage: await loadLineage(this.database.sql, action.agentId) };
    if (!found || !mayRead(caller, found)) throw notFound('action');
    assertNotSealed(caller, found.lineage);
    const tuples = await tuplesById(this.database.sql, tupleIdsOf(found.action));
    return actionView(found.action, tuples, found.lineage);
  }

  /** Only the forensics role sees the actions of sealed agents. */
  async list(caller: Caller, query: ActionQuery): Promise<Page<Action>> {
    const { sql } = this.database;
    const search = await actionSearchFor(sql, caller, query);
    return scanPage(query, async (cursor, count) => {
      const batch = { after: actionCursor(cursor), count, isDescending: query.order === 'desc' };
      const actions = await readActionBatch(sql, search, batch);
      const lineages = await lineagesById(
        sql,
        actions.map(({ agentId }) => agentId),
      );
      const shown = actions.flatMap((action) => {
        const lineage = lineages.get(action.agentId);
        const found = lineage && { action, lineage };
        const isShown = found && mayRead(caller, found) && !isWithheld(caller, found.lineage);
        return isShown ? [found] : [];
      });
      const views = new Map((await this.views(shown)).map((view) => [view.id, view]));
      return actions.map(({ id, createdAt, position }) => ({
        cursor: `${createdAt.getTime()}-${position}`,
        item: views.get(id),
      }));
    });
  }

  /** Totals of what `list` would give, in the order of their keys. */
  async usage(caller: Caller, query: UsageQuery): Promise<Page<Usage>> {
    const { sql } = this.database;
    const { group_by, cursor, limit } = query;
    const after = keyCursor(cursor);
    const search = await actionSearchFor(sql, caller, query);
    const totals = await readUsage(sql, search, { groupBy: group_by, after, count: limit + 1 });
    const last = totals.length > limit ? totals[limit - 1] : undefined;
    return {
      items: totals.slice(0, limit).map(({ usage }) => usage),
      next_cursor: last ? Buffer.from(`<${last.storedKey}>`).toString('base64url') : null,
    };
  }

  async budget(caller: Caller, agentId: string): Promise<Budget> {
    const lineage = await loadLineage(this.database.sql, agentId);
    if (!mayReadTasks(caller, lineage) && !mayCheck(caller, lineage)) throw notFound('agent');
    assertNotSealed(caller, lineage);
    return this.budgetOf(caller, lineage);
  }

  async budgetOf(caller: Caller, lineage: AgentLineage): Promise<Budget> {
    return (await budgetsFor(this.database.sql, caller, [lineage]))(lineage);
  }

  private async views(found: ReadAction[]): Promise<Action[]> {
    const tuples = await tuplesById(
      this.database.sql,
      found.flatMap(({ action }) => tupleIdsOf(action)),
    );
    return found.map(({ action, lineage }) => actionView(action, tuples, lineage));
  }
}

function actionCursor(cursor: string | undefined): ActionCursor | undefined {
  if (cursor === undefined) return undefined;
  const [, time, position] = /^(\d{1,14})-(\d{1,15})$/.exec(cursor) ?? [];
  if (time === undefined) throw badCursor();
  return { time: Number(time), position: Number(position) };
}

function keyCursor(cursor: string | undefined): string | undefined {
  if (cursor === undefined) return undefined;
  const [, key] = /^<([^\0]*)>$/.exec(Buffer.from(cursor, 'base64url').toString()) ?? [];
  if (key === undefined) throw badCursor();
  return key;
}

function mayRead(caller: Caller, { action, lineage }: ReadAction): boolean {
  return mayReadTasks(caller, lineage) || (caller.kind === 'principal' && caller.id === action.monitorId);
}
