// A segment as it lies in the store. Stores hold this format, so it never changes. docs/internals/records.md has it.
import { randomBytes } from 'node:crypto';
import { sealBytes, unsealBytes } from '../../platform/crypto/sealing.ts';
import { BLOCK_SIZE } from '../ledger/block-format.ts';
import { blocksOf, type Address, type Range, type Segment } from './segments.ts';

const VERSION = 1;
const LENGTH_BYTES = 4;

/** Under the log's origin, which no other zone or restored copy has. */
export function newAddress(origin: string, { firstBlock }: Range): Address {
  const first = String(firstBlock * BLOCK_SIZE).padStart(15, '0');
  return { object: `${origin}/${first}-${randomBytes(4).toString('hex')}`, key: randomBytes(32) };
}

export function isOfLog({ object }: Address, origin: string): boolean {
  return object.startsWith(`${origin}/`);
}

export function encodeObject({ object, key }: Address, packed: readonly Buffer[]): Buffer {
  const parts = packed.flatMap((block) => {
    const length = Buffer.alloc(LENGTH_BYTES);
    length.writeUInt32BE(block.length);
    return [length, block];
  });
  return Buffer.concat([Buffer.of(VERSION), sealBytes(Buffer.from(key), object, Buffer.concat(parts))]);
}

/** The packed blocks by number. Empty unless it is exactly what was written under that name. */
export function decodeObject(segment: Segment, content: Buffer): Map<number, Buffer> {
  const plain =
    content[0] === VERSION && unsealBytes(Buffer.from(segment.key), segment.object, content.subarray(1));
  if (!plain) return new Map();
  let end = 0;
  return new Map(
    blocksOf(segment).map((block) => {
      const start = end + LENGTH_BYTES;
      end = start + plain.readUInt32BE(end);
      return [block, plain.subarray(start, end)];
    }),
  );
}
