import type { Sql } from '../../platform/database/database.ts';
import { BadObject, type ArchiveStore } from '../../store/archive/archive-store.ts';
import { encodeObject, isOfLog, newAddress } from '../../store/archive/object-format.ts';
import {
  blocksOf,
  describeRange,
  readdress,
  readOuterObjects,
  releaseBlocks,
  restoreBlocks,
  type Segment,
} from '../../store/archive/segments.ts';
import { verifyBlocks, type Verified } from '../../store/archive/verification.ts';
import { AUTOCOMMIT } from '../../store/commit/store.ts';
import { packBlock } from '../../store/ledger/block-format.ts';
import { PACKING_LOCK, readBlocks } from '../../store/ledger/blocks.ts';
import type { Resources } from '../../store/startup/resources.ts';

/**
 * Moves segments between the database and one store. An object is written only while the database has its blocks,
 * so a write that fails, or stores something else, loses nothing. Its methods need the archive's lock.
 */
export class Mover {
  constructor(
    private readonly resources: Pick<Resources, 'database' | 'store' | 'keyring'>,
    readonly archive: ArchiveStore,
  ) {}

  /** Writes the object, reads it back, and only then deletes the blocks. */
  async sendOut(segment: Segment): Promise<void> {
    const stored = await readBlocks(this.sql, blocksOf(segment));
    const { bodies } = await this.verify(segment, stored, 'The database');
    const own = await this.owned(segment);
    const packed = await Promise.all(blocksOf(segment).map((block) => packBlock(bodies.get(block) ?? [])));
    const content = encodeObject(own, packed);
    await this.archive.write(own.object, content);
    const copy = await this.archive.read({ ...own, bytes: content.length }).catch(asStoreFailure);
    // These very bytes were verified against the tree above.
    if (!blocksOf(segment).every((block, at) => packed[at]?.equals(copy.get(block) ?? Buffer.alloc(0)))) {
      throw new Error(
        `The archive at ${this.archive.shown} did not give back what it was sent as ${own.object}.`,
      );
    }
    await this.underPackingLock((sql) => releaseBlocks(sql, own, content.length));
  }

  /** Puts the blocks back, less what is erased. False if an erasure came between, and it must be tried again. */
  async bringBack(segment: Segment): Promise<boolean> {
    if (segment.inDatabase) return true;
    const { bodies } = await this.check(segment);
    return this.underPackingLock((sql) => restoreBlocks(sql, segment, bodies));
  }

  /** Throws `BadObject` unless the object has all its entries, as the Merkle tree has them. */
  async check(segment: Segment): Promise<Verified> {
    return this.verify(segment, await this.archive.read(segment), `The object ${segment.object}`);
  }

  /** A mistyped setting, or a disk that is not mounted, would otherwise split the archive between two places. */
  async assertRightStore(): Promise<void> {
    const objects = await readOuterObjects(this.sql);
    for (const object of objects) if (await this.archive.has(object)) return;
    if (objects.length === 0) return;
    throw new Error(
      `The archive at ${this.archive.shown} lacks the objects that were archived before, such as ${objects[0]}. ` +
        'Correct ORACLE_ARCHIVE_URL, or run: trust-oracle archive copy --from OLD_URL',
    );
  }

  private get sql(): Sql {
    return this.resources.database.sql;
  }

  private async verify(segment: Segment, packed: Map<number, Buffer>, holder: string): Promise<Verified> {
    const verified = await verifyBlocks(this.sql, packed);
    if (verified.bodies.size === segment.blocks) return verified;
    throw new BadObject(
      `${holder} does not hold ${describeRange(segment)} as they were signed. Treat this as tampering.`,
    );
  }

  /** A restored copy leaves the objects of the old log alone, since the original may still be using them. */
  private async owned(segment: Segment): Promise<Segment> {
    const { keyring, store } = this.resources;
    if (isOfLog(segment, keyring.origin)) return segment;
    const address = newAddress(keyring.origin, segment);
    await store.writeUnsigned(AUTOCOMMIT, (sql) => readdress(sql, segment, address));
    return { ...segment, ...address };
  }

  private underPackingLock<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result> {
    return this.resources.store.writeUnsigned({ pool: 'writer', locks: PACKING_LOCK }, work);
  }
}

/** A store that loses what it was just sent is at fault as a whole. */
function asStoreFailure({ message }: Error): never {
  throw new Error(message);
}
