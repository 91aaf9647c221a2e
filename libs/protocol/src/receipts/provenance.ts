// Verifies a chain without a receipt: this Oracle's, with or without contexts, or one with only TA §7.2's members.
import { z } from 'zod';
import { successionFault, verifyChain } from '../chains/verify.ts';
import { decodeSignature, isLowS } from '../signatures/encoding.ts';
import { verifySignature } from '../signatures/platform.ts';
import { ChainEntry, EntryContext, entrySigningBytes, Provenance, TA_VERSION } from '../wire/chain-entry.ts';
import type { EcPublicKey } from '../wire/keys.ts';
import { isSame } from './bundle.ts';
import { ecKeys, shaped, type KeysFile } from './inputs.ts';
import { invalid, unproven, type Account } from './report.ts';
import { custodyLimit, delegationSentence } from './wording.ts';

const Entry = z.looseObject(ChainEntry.shape).partial({
  parent_intent_id: true,
  agent_id: true,
  principal_key: true,
  key_custody: true,
  oracle_key_id: true,
  context_hash: true,
});
type Entry = z.infer<typeof Entry>;

const Document = z.looseObject({
  ta_provenance: z.looseObject({
    version: z.literal(TA_VERSION),
    purpose_chain: z.array(Entry).min(1).max(1000),
    delegation_authority: z.looseObject({
      ...EntryContext.shape.delegation_authority.shape,
      max_depth: z.int().min(0),
    }),
    spawning_context: z.looseObject(EntryContext.shape.spawning_context.shape),
  }),
  ta_provenance_snapshot: z.looseObject({ depth_0_entry: z.looseObject({}) }).optional(),
  contexts: Provenance.shape.contexts.optional(),
});
type Document = z.infer<typeof Document>;

export async function verifyProvenance(value: object, keys: KeysFile): Promise<Account> {
  const document = shaped(Document, 'ta_provenance' in value ? value : { ta_provenance: value }, 'The chain');
  const entries = document.ta_provenance.purpose_chain;
  const signings = signingsOf(entries, keys);
  // Other threads check the signatures, while this one checks the links.
  const [verdicts] = await Promise.all([Promise.all(signings.map(isSigned)), checkSuccession(document)]);
  const forged = signings.find((signing, index) => signing.keys.length > 0 && !verdicts[index]);
  if (forged) {
    const { entry, signer } = forged;
    throw invalid(
      'signature',
      `The entry at depth ${entry.depth} does not match the signature of ${signer}.`,
    );
  }
  await checkContexts(document);
  const missing = signings.filter((signing) => signing.keys.length === 0).map(({ wanted }) => wanted);
  if (missing.length > 0)
    throw unproven(
      'keys',
      `Nothing was found wrong, but the keys file lacks ${[...new Set(missing)].join('; ')}.`,
    );
  return {
    subject: null,
    story: entries.map((entry, depth) => delegationSentence(entry, entries[depth - 1])),
    not_proven: [
      ...custodyLimit(entries),
      ...(document.contexts
        ? []
        : [
            'The delegation_authority and spawning_context, or any terms or expiry. Nothing here signs them.',
          ]),
      'That the chain is in a ledger, or has not been revoked, narrowed or continued. A receipt shows more.',
    ],
  };
}

async function checkSuccession({
  ta_provenance: block,
  ta_provenance_snapshot: snapshot,
}: Document): Promise<void> {
  const entries = block.purpose_chain;
  for (const [depth, entry] of entries.entries()) {
    const fault = successionFault(entry, entries.slice(0, depth));
    const rule = fault?.reason === 'scope_broadening' ? 'attenuation' : 'chain';
    if (fault) throw invalid(rule, `The entry at depth ${depth} ${fault.what} (${fault.reason}).`);
  }
  if (entries.length - 1 > block.delegation_authority.max_depth)
    throw invalid('chain', 'The chain is deeper than its max_depth.');
  if (snapshot && !isSame(snapshot.depth_0_entry, entries[0]))
    throw invalid('chain', 'The snapshot is of another root.');
}

interface Signing {
  entry: Entry;
  message: Uint8Array;
  signer: string;
  signature: string;
  /** Any one of them will do. */
  keys: readonly EcPublicKey[];
  /** What to ask for, if there is none. */
  wanted: string;
}

function signingsOf(entries: readonly Entry[], file: KeysFile): Signing[] {
  const chainKeys = new Map(
    [...new Set(entries.map((entry) => entry.oracle_key_id))].map((id) => [
      id,
      ecKeys(file, ({ purpose, kid }) => purpose === 'chain' && (id ?? kid) === kid),
    ]),
  );
  return entries.flatMap((entry, depth) => {
    const { oracle_key_id: oracleKid, signatures } = entry;
    const { principal, principal_key } = entries[depth - 1] ?? entry;
    const pinned = ecKeys(file, ({ kid }) => kid === principal);
    const message = entrySigningBytes(entry as ChainEntry);
    return [
      {
        entry,
        message,
        signer: 'the Oracle',
        signature: signatures.oracle_signature,
        keys: chainKeys.get(oracleKid) ?? [],
        wanted: `the Oracle's key${oracleKid ? ` ${oracleKid}` : ''} (an uncompromised one with the purpose "chain")`,
      },
      {
        entry,
        message,
        signer: 'its delegator',
        signature: signatures.delegator_signature,
        // The Oracle's signature vouches for a key in an entry. One that the auditor has pinned goes before it.
        keys: pinned.length > 0 || !principal_key ? pinned : [principal_key],
        wanted: `a key with the kid ${principal}`,
      },
    ];
  });
}

async function isSigned({ entry, message, signature: encoded, keys }: Signing): Promise<boolean> {
  const signature = decodeSignature(encoded);
  // Low s is a rule of this Oracle's entries. TA has none.
  if (!signature || (entry.oracle_key_id !== undefined && !isLowS(signature))) return false;
  return (await Promise.all(keys.map((key) => verifySignature(key, message, signature)))).includes(true);
}

async function checkContexts({ ta_provenance: block, contexts }: Document): Promise<void> {
  if (!contexts) return;
  const links = block.purpose_chain.map((entry, depth) => ({ entry, context: contexts[depth] }));
  // The signatures have been checked, or their keys noted as missing.
  const failure = await verifyChain(links, {
    oracleKey: () => links[0]?.entry.principal_key,
    verify: () => true,
  });
  if (failure) throw invalid('chain', `The entry at depth ${failure.depth} does not fit its context.`);
  const { delegation_authority, spawning_context } = block;
  const leaf = contexts[links.length - 1];
  if (
    contexts.length !== links.length ||
    !isSame(leaf, { ...leaf, delegation_authority, spawning_context })
  ) {
    throw invalid('chain', "The block's delegation_authority or spawning_context is not the signed one.");
  }
}
