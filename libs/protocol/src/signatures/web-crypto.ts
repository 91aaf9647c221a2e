import { importingOnce, type PublicKey } from './imported-keys.ts';

const ALGORITHMS = {
  EC: { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' },
  OKP: { name: 'Ed25519' },
} as const;

const importedKey = importingOnce((jwk) =>
  crypto.subtle.importKey('jwk', jwk, ALGORITHMS[jwk.kty], false, ['verify']),
);

export async function verifyWithWebCrypto(
  jwk: PublicKey,
  message: Uint8Array,
  signature: Uint8Array,
): Promise<boolean> {
  try {
    return await crypto.subtle.verify(
      ALGORITHMS[jwk.kty],
      await importedKey(jwk),
      signature.slice(),
      message.slice(),
    );
  } catch (error) {
    // A malformed key means a bad signature. Any other error, such as a missing algorithm, is the platform's.
    if ((error as Error).name === 'DataError') return false;
    throw error;
  }
}
