import { leafHash, toBase64 } from '#protocol/verify';
import { sha256Hex, type LedgerItem } from '#protocol/wire';
import type { Body } from './block-format.ts';
import { readableTuple } from './tuple-reads.ts';

export interface LedgerRow {
  index: number;
  bytes: Body;
  sealed: boolean;
  /** Its leaf hash. Null until the entry has been added to the Merkle tree. */
  leaf: Buffer | null;
}

export function itemOf({ index, bytes, sealed, leaf }: LedgerRow, showSealed: boolean): LedgerItem {
  if (bytes === null) {
    return { index, digest: null, leaf_hash: leaf && toBase64(leaf), tuple: null, withheld: 'erased' };
  }
  const item = { index, digest: sha256Hex(bytes), leaf_hash: toBase64(leaf ?? leafHash(Buffer.from(bytes))) };
  if (sealed && !showSealed) return { ...item, tuple: null, withheld: 'sealed' };
  // One damaged body must not hide the rest of its page from an auditor.
  const tuple = readableTuple(bytes);
  return tuple ? { ...item, tuple } : { ...item, tuple: null, withheld: 'unreadable' };
}
