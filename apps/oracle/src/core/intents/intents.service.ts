import { Injectable } from '@nestjs/common';
import {
  comparedWith,
  hasRole,
  isWithheld,
  mayReadIntents,
  mayReadSealed,
  OVERSEERS,
  standingOf,
  subjectOf,
} from '#protocol/authority';
import type { Intent, IntentQuery, Page } from '#protocol/wire';
import { loadLineages } from '../../store/lineage/lineages.ts';
import { assertNotSealed } from '../access/superiors.ts';
import type { Caller } from '../access/caller.ts';
import { Database } from '../../platform/database/database.ts';
import { scanPage, numericCursor, type Candidate } from '../../platform/http/paging.ts';
import { notFound } from '../../platform/http/problem.ts';
import { reachesOf } from '../access/reach.ts';
import { Zone } from '../../store/zone/zone.ts';
import type { IntentRecord } from '../../store/lineage/intent-record.ts';
import { backgroundFor } from './intent-background.ts';
import { intentView } from './intent-view.ts';
import { intentWithText, textsFor } from './shown-texts.ts';
import { findIntent } from '../../store/intents/intent-reads.ts';
import { readIntentBatch } from '../../store/intents/intent-list.ts';

@Injectable()
export class IntentsService {
  constructor(
    private readonly database: Database,
    private readonly zone: Zone,
  ) {}

  async get(caller: Caller, id: string): Promise<Intent> {
    const { prisma, sql } = this.database;
    const intent = await findIntent(prisma, id);
    const [lineage] = intent ? await loadLineages(sql, [intent.agentId]) : [];
    if (!intent || !lineage || !mayReadIntents(caller, lineage) || isOthersFollowUp(caller, intent))
      throw notFound('intent');
    assertNotSealed(caller, lineage);
    const view = await intentWithText(sql, intentView(this.zone.name, intent, standingOf(lineage)));
    // TA §15.1: an agent is not shown its chain.
    if (caller.kind === 'agent') return view;
    const withBackground = await backgroundFor(sql, caller, [lineage]);
    return { ...withBackground(view, intent, lineage), compared_with: comparedWith(lineage, intent.givenBy) };
  }

  async list(caller: Caller, query: IntentQuery): Promise<Page<Intent>> {
    const { sql } = this.database;
    const { status, order, agent_id: agentId, chain_id: chainId } = query;
    const readsAll = hasRole(caller, 'reviewer', ...OVERSEERS);
    const reaches = await reachesOf(sql, caller, { readsAll, agentId, chainId, skipsSealed: true });
    return scanPage(query, async (cursor, count) => {
      const batch = { after: numericCursor(cursor), order, count, readsSealed: mayReadSealed(caller) };
      const candidates = await this.candidates(caller, await readIntentBatch(sql, reaches, query, batch));
      const wanted = candidates.map(({ cursor: position, item }) => ({
        cursor: position,
        item: status === undefined || item?.status === status ? item : undefined,
      }));
      const withText = await textsFor(
        sql,
        wanted.flatMap(({ item }) => item ?? []),
      );
      return wanted.map(({ cursor: position, item }) => ({ cursor: position, item: item && withText(item) }));
    });
  }

  private async candidates(caller: Caller, intents: IntentRecord[]): Promise<Candidate<Intent>[]> {
    const { sql } = this.database;
    const lineages = await loadLineages(sql, [...new Set(intents.map(({ agentId }) => agentId))]);
    const readable = lineages.filter(
      (lineage) => mayReadIntents(caller, lineage) && !isWithheld(caller, lineage),
    );
    const withBackground = await backgroundFor(sql, caller, readable);
    const agents = new Map(
      readable.map((lineage) => [subjectOf(lineage).id, { lineage, standing: standingOf(lineage) }]),
    );
    return intents.map((intent) => {
      const agent = isOthersFollowUp(caller, intent) ? undefined : agents.get(intent.agentId);
      return {
        cursor: String(intent.position),
        item:
          agent && withBackground(intentView(this.zone.name, intent, agent.standing), intent, agent.lineage),
      };
    });
  }
}

/** Of the agents, only its giver reads a follow-up here. It may never be accepted, and its checks quote the giver's purpose. */
function isOthersFollowUp(caller: Caller, { givenBy }: IntentRecord): boolean {
  return givenBy !== null && caller.kind === 'agent' && caller.id !== givenBy.id;
}
