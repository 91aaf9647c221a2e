import { Injectable } from '@nestjs/common';
import { Batcher } from '../../platform/async/batcher.ts';
import { Database } from '../../platform/database/database.ts';
import { isTransient } from '../../platform/database/errors.ts';
import { notFound } from '../../platform/http/problem.ts';
import { RollbackWatch } from './watch.ts';
import { lineagesById, loadLineages, type AgentLineage } from '../../store/lineage/lineages.ts';
import { isHeavy } from '../../store/lineage/weights.ts';

type Found = AgentLineage | undefined;

/** Live lineages for requests, with no cache. Those read together share records, so none may be changed. */
@Injectable()
export class LineageReads {
  private readonly batcher = new Batcher<string, Found>(2, (ids) => this.read(ids));

  constructor(
    private readonly database: Database,
    private readonly watch: RollbackWatch,
  ) {}

  async find(agentId: string): Promise<Found> {
    const lineage = isHeavy(agentId)
      ? (await loadLineages(this.database.sql, [agentId]))[0]
      : await this.batcher.add(agentId);
    // Every path must end here: a check is sent with no second read if the watch vouches for this one.
    if (lineage?.view) this.watch.noteRead(lineage.view);
    return lineage;
  }

  async get(agentId: string): Promise<AgentLineage> {
    const lineage = await this.find(agentId);
    if (!lineage) throw notFound('agent');
    return lineage;
  }

  private async read(ids: string[]): Promise<(Found | Promise<Found>)[]> {
    const sql = this.database.lookup;
    try {
      const lineages = await lineagesById(sql, ids);
      return ids.map((id) => lineages.get(id));
    } catch (error) {
      if (isTransient(error)) throw error;
      // One damaged tree must not fail the requests of others.
      return ids.map(async (id) => (await loadLineages(sql, [id]))[0]);
    }
  }
}
