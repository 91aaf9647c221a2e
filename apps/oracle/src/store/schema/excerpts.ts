// The little that decisions read of old tuples. It is kept in their rows, so that no decision needs a body.
import { isTupleOf, type Tuple } from '#protocol/wire';

export const EXCERPTED_TYPES = ['CONTRACT', 'chain.opened', 'principal.changed'];

/** A CONTRACT's digest, the sign-in that a chain was opened with, or whether a changed principal is enabled. */
export function excerptOf(tuple: Tuple, digest: string): string | null {
  if (isTupleOf(tuple, 'CONTRACT')) return digest;
  if (isTupleOf(tuple, 'principal.changed'))
    return tuple.tuple_data.details.disabled ? 'disabled' : 'enabled';
  const signIn = isTupleOf(tuple, 'chain.opened') && tuple.tuple_data.details.sign_in;
  return signIn ? JSON.stringify(signIn) : null;
}
