import { Injectable } from '@nestjs/common';
import { decodeSignature, encodeLowS } from '#protocol/verify';
import { entrySigningBytes } from '#protocol/wire';
import type { EcPublicKey, Issuance, Link, UnsignedEntry } from '#protocol/wire';
import { signEs256, verifyEs256 } from '../../platform/crypto/es256.ts';
import { Keyring } from '../../store/zone/keyring.ts';
import { Vault, type HeldKey } from '../../platform/crypto/vault.ts';

/** TA §8.3: the delegator's signature and the Oracle's, over the same bytes. */
@Injectable()
export class EntrySigner {
  constructor(
    private readonly keyring: Keyring,
    private readonly vault: Vault,
  ) {}

  issuance(agentId: string, key: EcPublicKey, now: number): Issuance {
    return { zone: this.keyring.zone, oracleKeyId: this.keyring.signer('chain').id, agentId, key, now };
  }

  /** A draft stays valid across a key rotation: it keeps the chain key that it names, unless that key is compromised. */
  underKey(link: Link<UnsignedEntry>, keyId: string): Link<UnsignedEntry> {
    return this.keyring.find('chain', keyId)
      ? { ...link, entry: { ...link.entry, oracle_key_id: keyId } }
      : link;
  }

  /** For a delegator whose key the Oracle holds. */
  signForBoth(link: Link<UnsignedEntry>, delegator: HeldKey): Link {
    const bytes = entrySigningBytes(link.entry);
    return this.cosign(link, bytes, signEs256(this.vault.privateKey('delegator', delegator), bytes));
  }

  /** Undefined if the delegator's signature does not verify. */
  countersign(link: Link<UnsignedEntry>, delegator: EcPublicKey, encoded: string): Link | undefined {
    const bytes = entrySigningBytes(link.entry);
    const signature = decodeSignature(encoded);
    if (!signature || !verifyEs256(delegator, bytes, signature)) return undefined;
    return this.cosign(link, bytes, encodeLowS(signature));
  }

  private cosign(
    { entry, context }: Link<UnsignedEntry>,
    bytes: Uint8Array,
    delegator_signature: string,
  ): Link {
    const key = this.keyring.find('chain', entry.oracle_key_id);
    if (!key) throw new Error(`The entry names the chain key ${entry.oracle_key_id}, which may not sign.`);
    const oracle_signature = signEs256(key.privateKey, bytes);
    return { entry: { ...entry, signatures: { delegator_signature, oracle_signature } }, context };
  }
}
