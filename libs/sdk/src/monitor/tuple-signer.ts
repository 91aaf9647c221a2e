import { createPrivateKey, sign, type KeyObject } from 'node:crypto';
import { calculateJwkThumbprint, type JWK } from 'jose';
import {
  TUPLE_ALGORITHM,
  TUPLE_SCHEMA_VERSION,
  tuplePreimage,
  type SubmittedContent,
} from '../client/protocol.ts';
import type { SubmittedTuple } from '../client/wire.ts';
import { orderedId } from './ordered-ids.ts';

/** Signs as `signTuple` does, but imports its key only once, and waits for no other thread. */
export class TupleSigner {
  readonly #jwk: JWK;
  #key: { id: string; privateKey: KeyObject } | undefined;

  constructor(
    private readonly issuer: string,
    jwk: JWK,
  ) {
    this.#jwk = jwk;
  }

  async sign(content: SubmittedContent, time: string): Promise<SubmittedTuple> {
    const { id: key_id, privateKey } = (this.#key ??= {
      id: await calculateJwkThumbprint(this.#jwk),
      privateKey: createPrivateKey({ format: 'jwk', key: { ...this.#jwk } }),
    });
    const stamp = { id: orderedId(), time, issuer: this.issuer };
    const unsigned = { schema_version: TUPLE_SCHEMA_VERSION, ...stamp, ...content } as const;
    const value = sign(null, tuplePreimage(unsigned, key_id), privateKey).toString('base64url');
    return { ...unsigned, signature: { algorithm: TUPLE_ALGORITHM, key_id, value } };
  }
}
