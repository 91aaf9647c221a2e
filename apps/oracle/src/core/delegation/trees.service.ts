import { Injectable } from '@nestjs/common';
import {
  hasRole,
  isWithheld,
  mayReadChain,
  obstacleToReinstating,
  OVERSEERS,
  subjectOf,
  withheldAgent,
} from '#protocol/authority';
import { TreeNode, type ChainQuery, type Page } from '#protocol/wire';
import { budgetsFor } from '../access/budgets.ts';
import { agentView } from './agent-view.ts';
import { loadLineage, loadLineages, type AgentLineage } from '../../store/lineage/lineages.ts';
import { branchSizes } from '../../store/lineage/subtrees.ts';
import type { PrincipalCaller } from '../access/caller.ts';
import { Database } from '../../platform/database/database.ts';
import { idCursor, scanPage } from '../../platform/http/paging.ts';
import { notFound } from '../../platform/http/problem.ts';
import { Zone } from '../../store/zone/zone.ts';
import { readChildIds, readRootIds, type IdBatch } from '../../store/agents/tree-list.ts';

/** Reads a tree a branch at a time, so that the cost depends on what is shown and not on the tree's size. */
@Injectable()
export class TreesService {
  constructor(
    private readonly database: Database,
    private readonly zone: Zone,
  ) {}

  roots(caller: PrincipalCaller, query: ChainQuery): Promise<Page<TreeNode>> {
    const filter = {
      ownerId: hasRole(caller, ...OVERSEERS) ? undefined : caller.id,
      named: query.root_principal,
    };
    return this.page(caller, query, (batch) => readRootIds(this.database.sql, filter, batch));
  }

  async children(
    caller: PrincipalCaller,
    id: string,
    query: { cursor?: string; limit: number },
  ): Promise<Page<TreeNode>> {
    await this.readable(caller, id);
    return this.page(caller, query, (batch) => readChildIds(this.database.sql, id, batch));
  }

  async path(caller: PrincipalCaller, id: string): Promise<Page<TreeNode>> {
    const { path } = subjectOf(await this.readable(caller, id));
    return { items: await this.nodes(caller, path), next_cursor: null };
  }

  private async readable(caller: PrincipalCaller, id: string): Promise<AgentLineage> {
    const lineage = await loadLineage(this.database.sql, id);
    if (!mayReadChain(caller, lineage)) throw notFound('agent');
    return lineage;
  }

  private page(
    caller: PrincipalCaller,
    query: { cursor?: string; limit: number },
    readIds: (batch: IdBatch) => Promise<string[]>,
  ): Promise<Page<TreeNode>> {
    return scanPage(query, async (after, count) => {
      const ids = await readIds({ after: idCursor(after), count });
      const nodes = new Map((await this.nodes(caller, ids)).map((node) => [node.id, node]));
      return ids.map((id) => ({ cursor: id, item: nodes.get(id) }));
    });
  }

  private async nodes(caller: PrincipalCaller, ids: readonly string[]): Promise<TreeNode[]> {
    const { sql } = this.database;
    const [lineages, sizes] = await Promise.all([loadLineages(sql, ids), branchSizes(sql, ids)]);
    const budgetOf = await budgetsFor(sql, caller, lineages);
    return lineages.map((lineage) => {
      const agent = agentView(this.zone.name, lineage, undefined);
      const { children = 0, descendants = 0, sealed = 0 } = sizes.get(agent.id) ?? {};
      const shown = isWithheld(caller, lineage)
        ? { ...withheldAgent(agent), meters: {} }
        : { ...agent, meters: budgetOf(lineage).meters };
      const obstacle = agent.status === 'suspended' ? obstacleToReinstating(lineage, caller) : undefined;
      // Parsing drops the members of an agent that a node does not have.
      return TreeNode.parse({
        ...shown,
        child_count: children,
        descendant_count: descendants,
        sealed_count: sealed,
        obstacle_to_reinstating: obstacle?.detail ?? null,
      });
    });
  }
}
