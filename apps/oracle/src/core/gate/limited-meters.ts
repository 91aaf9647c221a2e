import { LRUCache } from 'lru-cache';
import { meterKeyOf, type Charge, type Meter, type MeterReading } from '#protocol/authority';
import type { Sql } from '../../platform/database/database.ts';
import { readMeters } from '../../store/gate/meters.ts';

/** Meters that were read under a call's locks. One that nothing has been charged to has no reading. */
export interface ReadMeters {
  meters: readonly Meter[];
  readings: MeterReading[];
}

/**
 * Which meters limit an agent follows from its lineage, and waiting for that would cost each call a round trip.
 * So those that limited its last call are read together with the lineage. Only their names are remembered.
 */
export class LimitedMeters {
  private readonly ofLastCall = new LRUCache<string, readonly Meter[]>({
    maxSize: 100_000,
    sizeCalculation: ({ length }) => length + 1,
  });

  async readLikely(sql: Sql, agentId: string): Promise<ReadMeters> {
    const meters = this.ofLastCall.get(agentId) ?? [];
    return { meters, readings: await readMeters(sql, meters) };
  }

  /** The readings of every meter that limits these charges. */
  async complete(
    sql: Sql,
    agentId: string,
    charges: readonly Charge[],
    likely: ReadMeters,
  ): Promise<MeterReading[]> {
    const limited = charges.filter(({ limit }) => limit !== null);
    const wereRead = new Set(likely.meters.map(meterKeyOf));
    const missed = limited.filter((meter) => !wereRead.has(meterKeyOf(meter)));
    if (missed.length === 0) return likely.readings;
    this.ofLastCall.set(agentId, limited);
    return [...likely.readings, ...(await readMeters(sql, missed))];
  }
}
