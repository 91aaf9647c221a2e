// What `trust-oracle archive` does. Each may run beside the service, and may be stopped and run again.
import { ArchiveLocation } from '../../platform/settings/archive-location.ts';
import { ArchiveStore, BadObject } from '../../store/archive/archive-store.ts';
import { underArchiveLock } from '../../store/archive/lock.ts';
import { isOfLog } from '../../store/archive/object-format.ts';
import {
  deleteSegment,
  markForErasure,
  readLastSegment,
  readSegmentFrom,
  type Segment,
} from '../../store/archive/segments.ts';
import { readBacklog, readLogTotals, type Backlog, type LogTotals } from '../../store/archive/totals.ts';
import { AUTOCOMMIT } from '../../store/commit/store.ts';
import { ledgerSize } from '../../store/ledger/sequencing.ts';
import type { Resources } from '../../store/startup/resources.ts';
import { Mover } from './mover.ts';

export interface ArchiveStatus extends Backlog {
  location: string | undefined;
  /** Why the store cannot be used, if it cannot. */
  fault: string | undefined;
  origin: string;
  ledgerSize: number;
  logs: LogTotals[];
}

export interface Walk {
  /** How many objects were dealt with. */
  objects: number;
  faults: string[];
}

export class ArchiveCommands {
  constructor(private readonly resources: Resources) {}

  async status(): Promise<ArchiveStatus> {
    const { database, keyring, settings } = this.resources;
    const [{ sql }, { origin }] = [database, keyring];
    const backlog = await readBacklog(sql);
    const location = settings.env.ORACLE_ARCHIVE_URL?.shown;
    const fault =
      location || backlog.entries > 0
        ? await this.tryStore().catch(({ message }: Error) => message)
        : undefined;
    return {
      ...backlog,
      location,
      fault,
      origin,
      ledgerSize: await ledgerSize(sql),
      logs: await readLogTotals(sql),
    };
  }

  /** Reads every object, and checks each entry against the Merkle tree. */
  verify(): Promise<Walk> {
    const mover = this.mover();
    return this.walk(async (segment) => {
      if (segment.inDatabase) return false;
      // Someone has put an older version back.
      if ((await mover.check(segment)).holdsErased) {
        await this.resources.store.writeUnsigned(AUTOCOMMIT, (sql) => markForErasure(sql, [segment]));
      }
      return true;
    });
  }

  /** Makes the present log's part of the store whole, from another store or from the objects of an earlier log. */
  copy(from: string | undefined): Promise<Walk> {
    const target = this.mover();
    const source = from === undefined ? target : this.moverAt(from);
    return this.walk(async (segment) => {
      if (await this.isWhole(target, segment)) return false;
      const returned = await this.broughtBack(source, segment);
      await target.sendOut(returned);
      return true;
    });
  }

  /** From the newest back, so that the archive never has a gap. The objects stay, for older backups. */
  async recall(): Promise<Walk> {
    const { database, store, settings } = this.resources;
    const mover = this.mover();
    if (settings.env.ORACLE_ARCHIVE_AFTER_DAYS !== 'never') {
      throw new Error(
        'Set ORACLE_ARCHIVE_AFTER_DAYS=never, here and for the service, or it would archive them again.',
      );
    }
    for (let objects = 0, end = Infinity; ; objects++) {
      const recalled = await underArchiveLock(store, { waits: true }, async () => {
        const segment = await readLastSegment(database.sql);
        if (!segment) return undefined;
        if (segment.firstBlock >= end)
          throw new Error('A process is still archiving. Restart it with ORACLE_ARCHIVE_AFTER_DAYS=never.');
        await this.broughtBack(mover, segment);
        await store.writeUnsigned(AUTOCOMMIT, (sql) => deleteSegment(sql, segment));
        return segment;
      });
      if (!recalled) return { objects, faults: [] };
      end = recalled.firstBlock;
    }
  }

  private async tryStore(): Promise<undefined> {
    const mover = this.mover();
    await mover.assertRightStore();
    await mover.archive.probe(this.resources.keyring.origin);
  }

  private async isWhole(mover: Mover, segment: Segment): Promise<boolean> {
    if (segment.inDatabase || !isOfLog(segment, this.resources.keyring.origin)) return false;
    try {
      return !(await mover.check(segment)).holdsErased;
    } catch (error) {
      if (error instanceof BadObject) return false;
      throw error;
    }
  }

  /** Tries again for as long as erasures come between. */
  private async broughtBack(mover: Mover, segment: Segment): Promise<Segment> {
    if (await mover.bringBack(segment)) return segment;
    return this.broughtBack(
      mover,
      (await readSegmentFrom(this.resources.database.sql, segment.firstBlock)) ?? segment,
    );
  }

  /** Visits each segment under the lock, and goes on past those that are bad. */
  private async walk(visit: (segment: Segment) => Promise<boolean>): Promise<Walk> {
    const { database, store } = this.resources;
    const walk: Walk = { objects: 0, faults: [] };
    const visitFrom = async (block: number): Promise<number | undefined> => {
      const segment = await readSegmentFrom(database.sql, block);
      try {
        if (segment && (await visit(segment))) walk.objects++;
      } catch (error) {
        if (!(error instanceof BadObject)) throw error;
        walk.faults.push(error.message);
      }
      return segment && segment.firstBlock + 1;
    };
    for (let next: number | undefined = 0; next !== undefined;) {
      const block: number = next;
      next = await underArchiveLock(store, { waits: true }, () => visitFrom(block));
    }
    return walk;
  }

  private mover(): Mover {
    const { settings } = this.resources;
    const location = settings.env.ORACLE_ARCHIVE_URL;
    if (!location)
      throw new Error('ORACLE_ARCHIVE_URL is not set. Give this command the same settings as serve.');
    return new Mover(this.resources, new ArchiveStore(location, settings));
  }

  private moverAt(from: string): Mover {
    const { data: location, error } = ArchiveLocation.safeParse(from.trim());
    if (!location) throw new Error(`--from ${error.issues[0]?.message}`);
    return new Mover(this.resources, new ArchiveStore(location, this.resources.settings));
  }
}
