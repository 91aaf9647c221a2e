import { nodeCrypto, type NodeCrypto } from '../encoding/node-crypto.ts';
import { importingOnce, type PublicKey } from './imported-keys.ts';
import { verifyWithWebCrypto } from './web-crypto.ts';

type Verify = (jwk: PublicKey, message: Uint8Array, signature: Uint8Array) => Promise<boolean>;

const DIGESTS = { EC: 'sha256', OKP: null } as const;

/** ES256 or Ed25519, by the key's type. Checks that are started together run on several threads. */
export const verifySignature: Verify = nodeCrypto ? verifierOf(nodeCrypto) : verifyWithWebCrypto;

/** Node has WebCrypto too, but it adds to the cost of each check. */
function verifierOf({ createPublicKey, verify }: NodeCrypto): Verify {
  const importedKey = importingOnce((jwk) => {
    try {
      return createPublicKey({ format: 'jwk', key: jwk });
    } catch {
      return undefined;
    }
  });
  return (jwk, message, signature) =>
    new Promise((resolve, reject) => {
      const key = importedKey(jwk);
      if (!key) return resolve(false);
      verify(DIGESTS[jwk.kty], message, { key, dsaEncoding: 'ieee-p1363' }, signature, (error, isValid) =>
        error ? reject(error) : resolve(isValid),
      );
    });
}
