import {
  fromBase64,
  parseCheckpoint,
  verifyCheckpoint,
  type Checkpoint,
  trustedKeys,
  verifyConsistency,
  verifySignature,
} from '#protocol/verify';
import { api, read } from '../api/client.ts';

export interface LogHealth {
  origin: string;
  size: number;
  isSigned: boolean;
  /** With the checkpoint that this browser kept, whose size was `since`. */
  isConsistent: boolean | undefined;
  since: number | undefined;
  cosignatures: number;
}

/** Makes this browser a small witness: it keeps the last good checkpoint, and asks each new one to extend it. */
export async function watchLog(): Promise<LogHealth> {
  const { tuples } = await read(api.GET('/v1/keys/history'));
  // The first key statement tells this ledger from another that once ran at the same address.
  const slot = `trust-oracle.checkpoint.${tuples[0]?.id}`;
  const kept = parseCheckpoint(localStorage.getItem(slot) ?? '');
  const note = await read(api.GET('/v1/ledger/checkpoint', { parseAs: 'text' }));
  const head = parseCheckpoint(note);
  if (!head) throw new Error("The Oracle's checkpoint is malformed.");

  const jwks = await read(api.GET('/.well-known/jwks.json', { cache: 'no-store' }));
  const keys = await trustedKeys(jwks, [], verifySignature);
  const isSigned = !('fault' in (await verifyCheckpoint(note, keys.checkpointKeys(), verifySignature)));
  const isConsistent = kept && (await isExtension(kept, head));
  if (isSigned && isConsistent !== false && head.size > 0) localStorage.setItem(slot, note);

  const cosignatures = head.note.signatures.filter(({ name }) => name !== head.origin).length;
  return { origin: head.origin, size: head.size, isSigned, isConsistent, since: kept?.size, cosignatures };
}

async function isExtension(older: Checkpoint, newer: Checkpoint): Promise<boolean> {
  if (older.size > newer.size) return false;
  const query = { from: String(older.size), to: String(newer.size) };
  const { hashes } = await read(api.GET('/v1/ledger/consistency', { params: { query } }));
  return verifyConsistency(
    older,
    newer,
    hashes.map((hash) => fromBase64(hash) ?? new Uint8Array()),
  );
}
