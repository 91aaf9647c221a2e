import type { Answer, Client } from '../../support/client.ts';
import type { Signer } from '../../support/monitors.ts';
import { Member } from '../../support/trees.ts';

export interface Place {
  admin: Client;
  monitor: Signer;
  /** The fixture's folder. A check copies what it needs from there, and changes nothing in it. */
  folder: string;
}

/** One kind of thing that users keep. Old fixtures hold what `store` returned then, so `check` must go on reading that. */
export interface Kept {
  store(place: Place): Promise<object>;
  /** `time` is where the fixture's clock stands. */
  check(place: Place & { time: string }, stored: Answer['body']): Promise<void>;
}

/** As much of a principal or an agent as `again` needs. */
export function noted({ id, secret, made }: Member) {
  return { id, credential: secret, principal: made.principal, authority_scope: made.authority_scope };
}

export function again(admin: Client, ...notes: object[]): Member[] {
  return notes.map((note) => new Member(admin.url, note));
}
