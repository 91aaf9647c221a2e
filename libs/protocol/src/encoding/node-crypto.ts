// Neither Node's module nor its types are imported, since the same code is built for browsers.
export interface NodeCrypto {
  hash(algorithm: 'sha256', text: string): string;
  createPublicKey(input: { format: 'jwk'; key: object }): object;
  verify(
    digest: string | null,
    message: Uint8Array,
    key: { key: object; dsaEncoding: 'ieee-p1363' },
    signature: Uint8Array,
    done: (error: Error | null, isValid: boolean) => void,
  ): void;
}

declare const process: { getBuiltinModule?(id: 'node:crypto'): NodeCrypto } | undefined;

/** Undefined in a browser. */
export const nodeCrypto =
  typeof process === 'undefined' ? undefined : process.getBuiltinModule?.('node:crypto');
