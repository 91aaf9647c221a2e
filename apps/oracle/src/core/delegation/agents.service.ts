import { Injectable } from '@nestjs/common';
import { mayReadAgent, mayReadSealed, standingOf, subjectOf, withheldAgent } from '#protocol/authority';
import type { Agent, AgentQuery, Page } from '#protocol/wire';
import type { Caller } from '../access/caller.ts';
import { Database } from '../../platform/database/database.ts';
import { scanPage } from '../../platform/http/paging.ts';
import { notFound } from '../../platform/http/problem.ts';
import type { IntentRecord } from '../../store/lineage/intent-record.ts';
import { Zone } from '../../store/zone/zone.ts';
import { AgentList } from '../../store/agents/agent-list.ts';
import { agentVersion, agentView, shownIntentId } from './agent-view.ts';
import { loadLineage, loadLineages, type AgentLineage } from '../../store/lineage/lineages.ts';
import { readIntents } from '../../store/intents/intent-reads.ts';
import { agentWithTexts } from '../intents/shown-texts.ts';
import { agentAtCursor, agentSearchOf } from './agent-search.ts';
import type { Versioned } from '../../platform/http/versions.ts';

@Injectable()
export class AgentsService {
  constructor(
    private readonly database: Database,
    private readonly zone: Zone,
  ) {}

  async get(caller: Caller, id: string): Promise<Versioned<Agent>> {
    const lineage = await loadLineage(this.database.sql, id);
    if (!mayReadAgent(caller, lineage)) throw notFound('agent');
    return { body: await this.view(lineage, caller), version: agentVersion(subjectOf(lineage)) };
  }

  /** A sealed agent's details are withheld, unless there is a `reader` who may see them. */
  async view(lineage: AgentLineage, reader?: Caller): Promise<Agent> {
    const agent = this.viewWith(await this.shownIntents([lineage]), lineage, reader);
    return agentWithTexts(this.database.sql, agent);
  }

  /** In tree order: each parent, then its subtree. */
  async list(caller: Caller, query: AgentQuery): Promise<Page<Agent>> {
    const { sql } = this.database;
    const list = new AgentList(sql, await agentSearchOf(sql, caller, query));
    return scanPage(query, async (after, count) => {
      const ids = await list.idsAfter(await agentAtCursor(sql, after), count);
      const lineages = await loadLineages(sql, ids);
      const wanted = lineages.filter(
        (lineage) =>
          (query.status === undefined || standingOf(lineage).status === query.status) &&
          mayReadAgent(caller, lineage),
      );
      const intents = await this.shownIntents(wanted);
      const views = new Map(
        wanted.map((lineage) => [subjectOf(lineage).id, this.viewWith(intents, lineage, caller)]),
      );
      return ids.map((id) => ({ cursor: id, item: views.get(id) }));
    });
  }

  /** By agent id. */
  private async shownIntents(lineages: AgentLineage[]): Promise<Map<string, IntentRecord>> {
    const ids = lineages.flatMap((lineage) => shownIntentId(subjectOf(lineage)) ?? []);
    return new Map((await readIntents(this.database.sql, ids)).map((intent) => [intent.agentId, intent]));
  }

  private viewWith(
    intents: Map<string, IntentRecord>,
    lineage: AgentLineage,
    reader: Caller | undefined,
  ): Agent {
    const agent = agentView(this.zone.name, lineage, intents.get(subjectOf(lineage).id));
    return agent.sealed && !(reader && mayReadSealed(reader)) ? withheldAgent(agent) : agent;
  }
}
