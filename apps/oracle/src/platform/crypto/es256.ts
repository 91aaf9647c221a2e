import { createHash, createPublicKey, sign, verify, type KeyObject } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { encodeLowS } from '#protocol/verify';
import type { EcPublicKey } from '#protocol/wire';

const RAW = { dsaEncoding: 'ieee-p1363' } as const;

const publicKeys = new LRUCache<string, KeyObject>({ max: 2000 });
const verified = new LRUCache<string, true>({ max: 20_000 });

/** On this thread, since handing a signature to the thread pool costs as much as making it. */
export function signEs256(key: KeyObject, message: Uint8Array): string {
  return encodeLowS(sign('sha256', message, { key, ...RAW }));
}

/**
 * Siblings share every entry above them, so good signatures are remembered, by the exact key, signature
 * and message. Whether a key is trusted is asked anew each time, by the caller.
 */
export function verifyEs256(jwk: EcPublicKey, message: Uint8Array, signature: Uint8Array): boolean {
  const memo = createHash('sha256').update(`${jwk.x}.${jwk.y}.${signature.length}.`);
  const fact = memo.update(signature).update(message).digest('base64');
  if (verified.get(fact)) return true;
  const key = importEcKey(jwk);
  const isValid = key !== undefined && verify('sha256', message, { key, ...RAW }, signature);
  if (isValid) verified.set(fact, true);
  return isValid;
}

/** Nothing if the point is not on the curve. */
export function importEcKey(jwk: EcPublicKey): KeyObject | undefined {
  const point = `${jwk.x}.${jwk.y}`;
  try {
    const key = publicKeys.get(point) ?? createPublicKey({ format: 'jwk', key: jwk });
    publicKeys.set(point, key);
    return key;
  } catch {
    return undefined;
  }
}
