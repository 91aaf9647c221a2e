import { generateKeyPairSync, sign } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { verifySignature } from '../src/signatures/platform.ts';
import { verifyWithWebCrypto } from '../src/signatures/web-crypto.ts';

const MESSAGE = new TextEncoder().encode('Summarize Q4 revenue');
const SIGNERS = [
  ['ES256', 'sha256', () => generateKeyPairSync('ec', { namedCurve: 'P-256' })],
  ['Ed25519', null, () => generateKeyPairSync('ed25519')],
];

test('Node has a verifier of its own', () => expect(verifySignature).not.toBe(verifyWithWebCrypto));

describe.each([
  ["Node's", verifySignature],
  ["a browser's", verifyWithWebCrypto],
])('%s verifier', (_name, verify) => {
  test.each(SIGNERS)(
    'accepts only the signed message under the right %s key',
    async (_type, digest, pair) => {
      const [{ privateKey, publicKey }, other] = [pair(), pair()];
      const jwk = publicKey.export({ format: 'jwk' });
      const signature = new Uint8Array(sign(digest, MESSAGE, { key: privateKey, dsaEncoding: 'ieee-p1363' }));
      expect(await verify(jwk, MESSAGE, signature)).toBe(true);
      const wrong = await Promise.all([
        verify(jwk, MESSAGE.subarray(1), signature),
        verify(other.publicKey.export({ format: 'jwk' }), MESSAGE, signature),
        verify({ ...jwk, x: jwk.x.slice(8) }, MESSAGE, signature),
        verify(jwk, MESSAGE, new Uint8Array(64)),
        verify(jwk, MESSAGE, signature.slice(1)),
      ]);
      expect(wrong).toEqual([false, false, false, false, false]);
    },
  );
});
