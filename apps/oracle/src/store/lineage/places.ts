import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Batcher } from '../../platform/async/batcher.ts';
import { Database } from '../../platform/database/database.ts';
import { notFound } from '../../platform/http/problem.ts';
import type { AgentPlace } from './agent-record.ts';
import type { Place } from '../sql/place.ts';
import { rememberWeight } from './weights.ts';

/** Where an agent sits, which names the locks to take for it. That never changes, so it may be cached. */
@Injectable()
export class Places {
  private readonly known = new LRUCache<string, Place>({ max: 50_000 });
  private readonly batcher = new Batcher(2, (ids: string[]) => this.read(ids));

  constructor(private readonly database: Database) {}

  async of(agentId: string): Promise<Place> {
    const place = await this.find(agentId);
    if (!place) throw notFound('agent');
    return place;
  }

  async find(agentId: string): Promise<Place | undefined> {
    return this.known.get(agentId) ?? this.batcher.add(agentId);
  }

  /** Reads each lineage's weight too, so that the scheduler knows it even for an agent's first request. */
  private async read(ids: string[]): Promise<(Place | undefined)[]> {
    const rows = await this.database.lookup<(AgentPlace & { weight: number })[]>`
      select id, root_principal_id, path,
        (select sum(weight) from agents as member where member.id = any (agents.path || agents.co_ancestors)) as weight
      from agents where id = any (${ids}::uuid[]) order by id`;
    for (const { weight, ...place } of rows) {
      this.known.set(place.id, place);
      rememberWeight(place.id, place.rootPrincipalId, weight);
    }
    return ids.map((id) => this.known.get(id));
  }
}
