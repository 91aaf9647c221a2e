import { createHmac, randomBytes } from 'node:crypto';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import type { StatedCall } from '#protocol/authority';
import { canonicalJson, type Salts } from '#protocol/wire';
import { Vault } from '../../../platform/crypto/vault.ts';
import { AUTOCOMMIT, Store } from '../../../store/commit/store.ts';
import { storeHashSecretOnce } from '../../../store/gate/hash-secret.ts';

export const HASH_SECRET_LABEL = 'hash secret';

/**
 * A salt is an HMAC of this secret and of a random seed that is stored with its call. So a copy of the database
 * holds no salt, and whoever once stole the secret cannot work out the salt of a later call. It is kept apart
 * from the zone's secret, so that salts can still be given out after that is replaced.
 */
@Injectable()
export class HashSecret implements OnModuleInit {
  #secret!: Buffer;

  constructor(
    private readonly store: Store,
    private readonly vault: Vault,
  ) {}

  /** The first process to start makes it. */
  async onModuleInit(): Promise<void> {
    const made = this.vault.sealText(HASH_SECRET_LABEL, randomBytes(32).toString('hex'));
    const sealed = await this.store.writeUnsigned(AUTOCOMMIT, (sql) => storeHashSecretOnce(sql, made));
    const secret = sealed && this.vault.openText(HASH_SECRET_LABEL, sealed);
    if (!secret) throw new Error('The stored hash secret does not open: it was changed outside the service.');
    this.#secret = Buffer.from(secret, 'hex');
  }

  argumentsSalt(seed: string | null): string | null {
    return seed && this.#tag('arguments salt', seed);
  }

  saltsOf({ id, saltSeed }: { id: string; saltSeed: string | null }): Salts {
    return {
      arguments_salt: this.argumentsSalt(saltSeed),
      result_salt: this.#tag('result salt', saltSeed, id),
    };
  }

  agentSalt(agentId: string): string {
    return this.#tag('agent salt', agentId);
  }

  /** The same for every attempt at one call, so that its seed can be found without storing the arguments. */
  callTag(agentId: string, { tool, scope, digest }: StatedCall): string {
    return this.#tag('call', agentId, tool, [...new Set(scope)].sort(), digest);
  }

  /**
   * A request's hash would let its arguments be guessed, so a keyed tag is stored in its place, cut to 128 bits.
   * Release 0.1.0 stored the hash itself, so a hash that equals `stored` is returned as it is.
   */
  requestTag(requestHash: string | null, stored?: string | null): string | null {
    return requestHash === null || requestHash === stored
      ? requestHash
      : this.#tag('request', requestHash).slice(0, 32);
  }

  #tag(use: string, ...parts: unknown[]): string {
    return createHmac('sha256', this.#secret)
      .update(canonicalJson([use, ...parts]))
      .digest('hex');
  }
}
