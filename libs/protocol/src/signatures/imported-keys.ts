import type { EcPublicKey, EdPublicKey } from '../wire/keys.ts';

export type PublicKey = EcPublicKey | EdPublicKey;

const MAX_IMPORTED_KEYS = 2000;

/** Importing a key costs about as much as checking a signature. */
export function importingOnce<Imported>(load: (jwk: PublicKey) => Imported): (jwk: PublicKey) => Imported {
  const imported = new Map<string, Imported>();
  return (jwk) => {
    const name = JSON.stringify(jwk);
    const key = imported.get(name) ?? load(jwk);
    if (imported.size >= MAX_IMPORTED_KEYS) imported.clear();
    imported.set(name, key);
    return key;
  };
}
