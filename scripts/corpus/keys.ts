import { createHash, createPrivateKey, generateKeyPairSync, sign, type KeyObject } from 'node:crypto';
import { encodeLowS } from '#protocol/verify';
import { canonicalBytes, TUPLE_ALGORITHM, tuplePreimage } from '#protocol/wire';
import type { EcPublicKey, EdPublicKey, Role } from '#protocol/wire';

export interface Key<Jwk> {
  id: string;
  jwk: Jwk;
  privateKey: KeyObject;
}

export type EdKey = Key<EdPublicKey>;
export type EcKey = Key<EcPublicKey>;

const PKCS8_ED25519_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

export const ZONE = 'example.com';
export const ANALYST = `user://${ZONE}/analyst-7`;
export const AGENT = `agent://${ZONE}/agent-1`;
export const MONITOR = `service://${ZONE}/monitor`;
export const VERIFIER = `service://${ZONE}/verifier`;

export const KEYS = {
  chain: newEcKey(),
  proof: newEcKey(),
  tuple: edKey('tuple'),
  checkpoint: edKey('checkpoint'),
  monitor: edKey(MONITOR),
  verifier: edKey(VERIFIER),
  agent: edKey(AGENT),
  stranger: edKey('stranger'),
};

function sha256(data: string | Uint8Array): Buffer {
  return createHash('sha256').update(data).digest();
}

/** The same name always gives the same id. */
export function idOf(name: string): string {
  return sha256(name)
    .toString('hex')
    .replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}

export function newEcKey(): EcKey {
  return keyOf(generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey);
}

export function signEntry(bytes: Uint8Array, { privateKey }: EcKey): string {
  return encodeLowS(sign('sha256', bytes, { key: privateKey, dsaEncoding: 'ieee-p1363' }));
}

/** Signs anything, well formed or not. */
export function signed<Content extends object>(
  tuple: Content,
  key: EdKey,
  key_id = key.id,
): Content & { signature: object } {
  const value = sign(null, tuplePreimage(tuple, key_id), key.privateKey).toString('base64url');
  return { ...tuple, signature: { algorithm: TUPLE_ALGORITHM, key_id, value } };
}

export function publicKeys(): object {
  const purposes = ['chain', 'proof', 'tuple', 'checkpoint'] as const;
  const keys = purposes.map((purpose) => {
    const { id, jwk } = KEYS[purpose];
    return { ...jwk, kid: id, alg: jwk.kty === 'EC' ? 'ES256' : 'Ed25519', use: 'sig', purpose };
  });
  const signers: [string, Role[], EdKey][] = [
    [MONITOR, ['monitor'], KEYS.monitor],
    [VERIFIER, ['verifier'], KEYS.verifier],
    [AGENT, [], KEYS.agent],
  ];
  return {
    keys,
    signers: signers.map(([principal, roles, { jwk }]) => ({ principal, roles, public_key: jwk })),
  };
}

/** The seed is the SHA-256 of the name, so that an implementer can reproduce a signature. */
function edKey(name: string): EdKey {
  const key = Buffer.concat([PKCS8_ED25519_PREFIX, sha256(name)]);
  return keyOf(createPrivateKey({ key, format: 'der', type: 'pkcs8' }));
}

function keyOf<Jwk>(privateKey: KeyObject): Key<Jwk> {
  const { kty, crv, x, y } = privateKey.export({ format: 'jwk' });
  const jwk = { kty, crv, x, ...(y && { y }) };
  return { id: sha256(canonicalBytes(jwk)).toString('base64url'), jwk: jwk as Jwk, privateKey };
}
