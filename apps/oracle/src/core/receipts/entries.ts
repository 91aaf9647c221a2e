import { MAX_RECEIPT_RECORDS, MAX_RECEIPT_TUPLE_BYTES, type Receipt } from '#protocol/wire';
import type { Sql } from '../../platform/database/database.ts';
import { conflict } from '../../platform/http/problem.ts';
import { itemOf, type LedgerRow } from '../../store/ledger/ledger-item.ts';
import { readEntries } from '../../store/receipts/entries.ts';
import { readSelectedIndices, type Selection } from '../../store/receipts/selection.ts';

/** So that little is read past the limit in bytes. */
const ENTRIES_AT_ONCE = 200;

/** The selected entries in order, or undefined if they are too many or too large for one receipt. */
export async function entriesWithinLimit(
  sql: Sql,
  selection: Selection,
  treeSize: number,
): Promise<LedgerRow[] | undefined> {
  const indices = await readSelectedIndices(sql, selection, treeSize, MAX_RECEIPT_RECORDS);
  if (indices.length > MAX_RECEIPT_RECORDS) return undefined;
  const entries: LedgerRow[] = [];
  let size = 0;
  for (let from = 0; from < indices.length; from += ENTRIES_AT_ONCE) {
    const some = await readEntries(
      sql,
      indices.slice(from, from + ENTRIES_AT_ONCE),
      selection.of === 'erased',
    );
    size += some.reduce((sum, { bytes }) => sum + Buffer.byteLength(bytes ?? ''), 0);
    if (size > MAX_RECEIPT_TUPLE_BYTES) return undefined;
    entries.push(...some);
  }
  return entries;
}

/** `proofs` are in the order of `entries`. An erased entry is given as its leaf hash. */
export function recordsOf(entries: LedgerRow[], proofs: string[][]): Receipt['records'] {
  return entries.map((row, at) => {
    const { index, tuple, withheld, leaf_hash } = itemOf(row, true);
    if (withheld === 'unreadable') {
      throw conflict('damaged_record', `The entry at index ${index} is unreadable. Treat this as tampering.`);
    }
    const proof = proofs[at];
    if (!proof || !leaf_hash) throw new Error(`The Merkle tree has lost the entry at index ${index}.`);
    return tuple ? { index, proof, tuple } : { index, proof, erased_leaf: leaf_hash };
  });
}
