// Checks that the Oracle signed and logged what a receipt holds. Later steps check that it kept the rules.
import { fromBase64, toBase64 } from '../encoding/bytes.ts';
import { canonicalBytes, digestOf } from '../encoding/canonical.ts';
import { verifyCheckpoint, type VerifiedCheckpoint } from '../log/checkpoint.ts';
import type { TrustedKeys } from '../log/key-trust.ts';
import { leafHash, verifyInclusion } from '../log/merkle.ts';
import { verifySignature } from '../signatures/platform.ts';
import { isSubmittedClass } from '../tuples/signing-roles.ts';
import { Cover } from '../wire/receipt-events.ts';
import { recordsHash, type UnverifiedReceipt } from '../wire/receipts.ts';
import { SystemTuple } from '../wire/tuples.ts';
import type { Bundle } from './bundle.ts';
import { shaped, type Verification } from './inputs.ts';
import { demand, invalid, unproven } from './report.ts';

const NEW_PIN = 'If this is the right Oracle, get its present JWKS over a channel that you trust.';

export async function checkCover(receipt: UnverifiedReceipt, keys: TrustedKeys): Promise<Cover> {
  const tuple = shaped(SystemTuple, receipt.cover, 'The cover');
  const { key_id } = tuple.signature;
  if (!keys.hasTupleKey(key_id))
    throw unproven('keys', `The keys file does not lead to the cover's key. ${NEW_PIN}`);
  if (keys.compromised.has(key_id)) {
    throw unproven('keys', 'The cover is signed by a key since marked compromised. Get the receipt again.');
  }
  if (!(await keys.haveSigned(tuple, verifySignature)))
    throw invalid('signature', 'The cover does not match its signature.');
  if (tuple.tuple_data.event !== 'receipt.issued') throw invalid('cover', "The cover is not a receipt's.");
  const cover = shaped(Cover, tuple.tuple_data.details, 'The cover');
  if (cover.records_hash !== recordsHash(receipt.records)) {
    throw invalid('cover', 'Records have been added, removed or moved since the Oracle issued the receipt.');
  }
  if (cover.key_history_hash !== digestOf(receipt.key_history)) {
    throw invalid('cover', 'The key history has been changed since the Oracle issued the receipt.');
  }
  return cover;
}

export async function checkCheckpoint(
  note: string,
  cover: Cover,
  keys: TrustedKeys,
  { witnesses = [], quorum = witnesses.length }: Pick<Verification, 'witnesses' | 'quorum'>,
): Promise<VerifiedCheckpoint> {
  const head = await verifyCheckpoint(note, [...keys.checkpointKeys(), ...witnesses], verifySignature);
  if ('fault' in head) {
    if (head.fault !== 'untrusted_key')
      throw invalid('checkpoint', 'The checkpoint is malformed or falsely signed.');
    throw unproven('keys', "The checkpoint's key is unknown or marked compromised. Get the receipt again.");
  }
  if (
    digestOf(cover.tree) !== digestOf({ origin: head.origin, size: head.size, root: toBase64(head.root) })
  ) {
    throw invalid('checkpoint', 'The checkpoint is not the one that the cover names.');
  }
  if (head.witnesses.length < quorum) {
    const count = `${head.witnesses.length} of the ${quorum} cosignatures asked for`;
    throw unproven('witnesses', `The checkpoint has ${count}. Get the receipt with ?quorum=${quorum}.`);
  }
  return head;
}

export function checkInclusion({ records }: UnverifiedReceipt, head: VerifiedCheckpoint): void {
  const decoded = (hash: string): Uint8Array => fromBase64(hash) ?? new Uint8Array();
  for (const [at, record] of records.entries()) {
    const isInOrder = record.index > (records[at - 1]?.index ?? -1);
    demand(isInOrder, 'conflicting_ids', record, 'is repeated or out of order');
    const leaf = 'tuple' in record ? leafHash(canonicalBytes(record.tuple)) : decoded(record.erased_leaf);
    const isIncluded = verifyInclusion(leaf, record.index, record.proof.map(decoded), head);
    demand(isIncluded, 'inclusion', record, 'is not what the ledger holds there, or its proof is false');
  }
}

/** Monitors' and verifiers' signatures are checked with their eligibility. */
export async function checkOracleSignatures(
  bundle: Bundle,
  keys: TrustedKeys,
  issuer: unknown,
): Promise<void> {
  for (const record of bundle.records) {
    if (isSubmittedClass(record.kind)) continue;
    const isSigned = record.tuple.issuer === issuer && (await keys.haveSigned(record.tuple, verifySignature));
    demand(isSigned, 'signature', record, 'is not signed by the Oracle with a trusted tuple key');
  }
}

export function checkNotErased({ records }: UnverifiedReceipt, cover: Cover, bundle: Bundle): void {
  const erased = records.length - bundle.records.length;
  if (erased === 0 && cover.extent !== 'erased') return;
  const [erasure] = bundle.all('tree.erased');
  if (!erasure) throw invalid('erased', 'Records are given as erased, with no record of an erasure.');
  throw unproven(
    'erased',
    `The tree was erased at ${erasure.tuple.time}, under a retention of ${erasure.data.retention_days} days. ` +
      `The hashes of ${erased} erased records are in the ledger; what they said cannot be shown.`,
  );
}
