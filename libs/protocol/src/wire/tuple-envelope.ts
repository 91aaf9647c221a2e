import { z } from 'zod';
import { canonicalBytes, type KnownTexts } from '../encoding/canonical.ts';
import { Digest, Id, Time } from './fields.ts';

export const TUPLE_SCHEMA_VERSION = '0.3.0';
export const TUPLE_ALGORITHM = 'Ed25519';

const SIGNATURE_DOMAIN = 'hummbl.governance-tuple.signature.v0.3.0';

export const Envelope = z.strictObject({
  schema_version: z.literal(TUPLE_SCHEMA_VERSION),
  id: Id,
  time: Time,
  issuer: z.string(),
  task_id: Id.nullable(),
  intent_id: Id.nullable(),
  previous_hash: Digest.nullable().describe('The digest of the tuple that this one follows from.'),
  signature: z.strictObject({
    algorithm: z.literal(TUPLE_ALGORITHM),
    key_id: z.string(),
    value: z.string().regex(/^[\w-]{85}[AQgw]$/, 'is not 64 bytes in unpadded base64url'),
  }),
});

/** GT §3.1: the algorithm and the key id are signed too, so that neither can be swapped. */
export function tuplePreimage(tuple: object, keyId: string, known?: KnownTexts): Uint8Array<ArrayBuffer> {
  const signed = {
    domain: SIGNATURE_DOMAIN,
    algorithm: TUPLE_ALGORITHM,
    key_id: keyId,
    tuple: { ...tuple, signature: undefined },
  };
  return canonicalBytes(signed, known);
}
