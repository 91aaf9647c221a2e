import { importingOnce, type PublicKey } from './imported-keys.ts';
import { verifyWithWebCrypto } from './web-crypto.ts';

type Verify = (jwk: PublicKey, message: Uint8Array, signature: Uint8Array) => Promise<boolean>;

// Neither this module nor its types are imported, since the same code is built for browsers.
interface NodeCrypto {
  createPublicKey(input: { format: 'jwk'; key: PublicKey }): object;
  verify(
    digest: string | null,
    message: Uint8Array,
    key: { key: object; dsaEncoding: 'ieee-p1363' },
    signature: Uint8Array,
    done: (error: Error | null, isValid: boolean) => void,
  ): void;
}
declare const process: { getBuiltinModule?(id: 'node:crypto'): NodeCrypto } | undefined;

const DIGESTS = { EC: 'sha256', OKP: null } as const;

const nodeCrypto = typeof process === 'undefined' ? undefined : process.getBuiltinModule?.('node:crypto');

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
